-- What the codecs share: pointers into strings, one scratch buffer, and tables of bytes.
local host = ...
local ffi = host.ffi
local cast = ffi.cast

local POINTER, ARRAY = ffi.typeof "const uint8_t *", ffi.typeof "uint8_t[?]"
local KEPT_BYTES = 256 * 1024
local kept = ARRAY(KEPT_BYTES)

local bytes = {}

-- The byte at an offset, up to the NUL after the text. A pointer that is taken within a loop costs
-- nothing once compiled, whereas one that is kept across loops is allocated.
function bytes.at(text, offset) return cast(POINTER, text)[offset] end

-- Valid only while the caller holds the string.
function bytes.pointer(text) return cast(POINTER, text) end

-- Valid until the next call, so no script may run in between.
function bytes.scratch(size) return size <= KEPT_BYTES and kept or ARRAY(size) end

-- An array with `value_of(byte, char)` for each byte.
function bytes.map(value_of, element)
    local map = ffi.new((element or "uint8_t") .. "[256]")
    for byte = 0, 255 do map[byte] = value_of(byte, string.char(byte)) end
    return map
end

-- Each digit's place in the alphabet, and -1 for any other byte.
function bytes.digit_values(alphabet)
    return bytes.map(function(_, char)
        return (string.find(alphabet, char, 1, true) or 0) - 1
    end, "int8_t")
end

-- 255 for a byte that is no hexadecimal digit.
bytes.HEX_VALUES = bytes.map(function(_, char)
    return string.find(char, "%x") and tonumber(char, 16) or 255
end)

local HEX_PAIRS = ffi.new "uint16_t[256]"
for byte = 0, 255 do ffi.copy(HEX_PAIRS + byte, string.format("%02x", byte), 2) end
local PAIRS = ffi.typeof "uint16_t *"

function bytes.to_hex(text)
    local to = bytes.scratch(2 * #text)
    for at = 0, #text - 1 do cast(PAIRS, to)[at] = HEX_PAIRS[cast(POINTER, text)[at]] end
    return ffi.string(to, 2 * #text)
end

return bytes
