-- What the functions that take a URI or a query from a script have in common.
local host = ...
local checks = host.import "sandbox/checks"

local uris = {}

local function logged(character) return string.format("\\x%02X", string.byte(character)) end

-- Refuses control characters. `description` has a %s for the URI.
function uris.check_safe(uri, description)
    local unsafe = string.match(uri, "[%z\1-\8\10-\31\127]")
    if not unsafe then return end
    local shown = string.gsub(uri, '[%z\1-\31"\\\127-\255]', logged)
    local message = 'unsafe byte "0x%02x" in ' .. description
    checks.fail(string.format(message, string.byte(unsafe), shown))
end

function uris.query(value, number, name)
    if type(value) == "table" then return host.import("nginx/codecs/arguments").encode(value) end
    if type(value) == "string" or type(value) == "number" then return tostring(value) end
    checks.refuse(number, name, "string, number, or table expected, but got " .. type(value))
end

return uris
