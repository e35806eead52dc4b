-- The modules of lua-resty-string but for AES: hexadecimal, digests and random bytes.
local host = ...
local checks, bytes = host.import "sandbox/checks", host.import "nginx/codecs/bytes"

local DIGESTS = { "md5", "sha1", "sha224", "sha256", "sha384", "sha512" }

local function to_hex(text) return bytes.to_hex(checks.text(text, 1, "to_hex")) end

local function atoi(text)
    local number = string.find(checks.text(text, 1, "atoi"), "^%d+$") and tonumber(text)
    return number and number <= 2 ^ 63 and number or -1
end

-- From `math.random`, so that every replay decides alike.
local function random_bytes(count)
    count = math.max(checks.integer(count, 1, "bytes"), 0)
    local to = bytes.scratch(count)
    for at = 0, count - 1 do to[at] = math.random(0, 255) end
    return host.ffi.string(to, count)
end

-- The text waits in a table until `final`, where OpenSSL digests it, as on a server.
local function digest_module(algorithm)
    local digest = {}
    local digest_type = { __index = digest }
    function digest.new() return setmetatable({ pieces = {} }, digest_type) end
    function digest.update(self, text, length)
        text = checks.text(text, 1, "update")
        self.pieces[#self.pieces + 1] = length and string.sub(text, 1, length) or text
        return true
    end
    function digest.final(self) return host.python.digest(algorithm, table.concat(self.pieces)) end
    function digest.reset(self)
        self.pieces = {}
        return true
    end
    return digest
end

return function()
    local modules = host.modules
    modules["resty.string"] = function() return { to_hex = to_hex, atoi = atoi } end
    modules["resty.random"] = function() return { bytes = random_bytes } end
    for _, name in ipairs(DIGESTS) do
        modules["resty." .. name] = function() return digest_module(name) end
    end
end
