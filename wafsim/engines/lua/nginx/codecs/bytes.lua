-- What the codecs share: pointers into strings, one scratch buffer, and the checks of arguments.
local host = ...
local ffi = host.ffi
local type, tostring, error, cast = type, tostring, error, ffi.cast

local POINTER, ARRAY = ffi.typeof "const uint8_t *", ffi.typeof "uint8_t[?]"
local KEPT_BYTES = 256 * 1024
local kept = ARRAY(KEPT_BYTES)

local bytes = {}

-- Valid only while the caller holds the string.
function bytes.pointer(text) return cast(POINTER, text) end

-- Valid until the next call, so no script may run in between.
function bytes.scratch(size) return size <= KEPT_BYTES and kept or ARRAY(size) end

-- An array with `value_of(byte)` for each byte.
function bytes.map(value_of, element)
    local map = ffi.new((element or "uint8_t") .. "[256]")
    for byte = 0, 255 do map[byte] = value_of(byte) end
    return map
end

-- Each digit's place in the alphabet, and 255 for any other byte.
function bytes.digit_values(alphabet)
    return bytes.map(function(byte)
        return (string.find(alphabet, string.char(byte), 1, true) or 256) - 1
    end)
end

local lower_hex = bytes.digit_values "0123456789abcdef"
bytes.HEX_VALUES = bytes.map(function(byte)
    return lower_hex[string.byte(string.lower(string.char(byte)))]
end)

-- As lua-resty-core takes an argument: nil and false are empty.
function bytes.any_text(value)
    if type(value) == "string" then return value end
    return value and tostring(value) or ""
end

-- Blames the caller of the function whose argument the caller of this one checks.
function bytes.refuse(position, name, expected, value)
    local message = "bad argument #%d to '%s' (%s expected, got %s)"
    error(string.format(message, position, name, expected, type(value)), 4)
end

-- As a C function takes an argument: a string or a number.
function bytes.checked_text(value, position, name)
    if type(value) == "string" then return value end
    if type(value) ~= "number" then bytes.refuse(position, name, "string", value) end
    return tostring(value)
end

function bytes.checked_integer(value, position, name)
    local number = tonumber(value)
    if not number then bytes.refuse(position, name, "number", value) end
    return number < 0 and math.ceil(number) or math.floor(number)
end

return bytes
