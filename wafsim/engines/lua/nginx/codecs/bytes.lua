-- What the codecs share: pointers into strings, one scratch buffer, and tables of bytes.
local host = ...
local ffi = host.ffi
local cast = ffi.cast

local POINTER, ARRAY = ffi.typeof "const uint8_t *", ffi.typeof "uint8_t[?]"
local KEPT_BYTES = 256 * 1024
local kept = ARRAY(KEPT_BYTES)

local bytes = {}

-- Valid only while the caller holds the string.
function bytes.pointer(text) return cast(POINTER, text) end

-- Valid until the next call, so no script may run in between.
function bytes.scratch(size) return size <= KEPT_BYTES and kept or ARRAY(size) end

-- A pointer into `text`, and scratch space. That comes first, as making it may collect garbage.
function bytes.buffers(text, size)
    local to = bytes.scratch(size)
    return cast(POINTER, text), to
end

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

local HEX_PAIRS = ffi.new "uint16_t[256]"
for byte = 0, 255 do ffi.copy(HEX_PAIRS + byte, string.format("%02x", byte), 2) end
local PAIRS = ffi.typeof "uint16_t *"

function bytes.to_hex(text)
    local from, output = bytes.buffers(text, 2 * #text)
    local to = cast(PAIRS, output)
    for at = 0, #text - 1 do to[at] = HEX_PAIRS[from[at]] end
    return ffi.string(output, 2 * #text)
end

return bytes
