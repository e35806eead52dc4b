-- Makes the module `md5`, of Debian's lua-md5.
local host = ...
local checks, digests = host.import "sandbox/checks", host.import "nginx/codecs/digests"

local function sum(text) return digests.md5(checks.text(text, 1, "sum")) end
local function digits(char) return string.format("%02x", string.byte(char)) end

return function()
    return {
        sum = sum,
        -- lua-md5 pays for a `gsub` here.
        sumhexa = function(text) return (string.gsub(sum(text), ".", digits)) end,
        crypt = host.missing "md5.crypt",
        decrypt = host.missing "md5.decrypt",
        exor = host.missing "md5.exor",
    }
end
