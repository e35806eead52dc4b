-- Reads JSON's strings, numbers and words as lua-cjson does, from the bytes `from` at offset `at`.
--
-- A reader returns the value and the offset after it; or nil, an offset and what is wrong there.
local host = ...
local ffi = host.ffi
local bytes = host.import "nginx/codecs/bytes"
local HEX_VALUES, to_string, find, sub = bytes.HEX_VALUES, ffi.string, string.find, string.sub
local band, bor, lshift, rshift = bit.band, bit.bor, bit.lshift, bit.rshift

ffi.cdef 'double wafsim_strtod(const uint8_t *, const uint8_t **) asm("strtod");'
local strtod, number_end = ffi.C.wafsim_strtod, ffi.new "const uint8_t *[1]"

local QUOTE, BACKSLASH, LETTER_U, MINUS, ZERO, NINE = string.byte('"\\u-09', 1, 6)
local ESCAPES = { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", t = "\t", n = "\n", f = "\f",
    r = "\r" }
local UNESCAPED = bytes.map(function(byte) return string.byte(ESCAPES[string.char(byte)] or "\0") end)
local IS_PLAIN = bytes.map(function(byte) return byte ~= 0 and byte ~= QUOTE and byte ~= BACKSLASH end)

local scalars = {}

-- The code in `\uXXXX`. Nothing is read past a byte that does not fit, such as the final NUL.
local function code_at(from, at)
    if from[at] == BACKSLASH and from[at + 1] == LETTER_U and HEX_VALUES[from[at + 2]] < 16
        and HEX_VALUES[from[at + 3]] < 16 and HEX_VALUES[from[at + 4]] < 16
        and HEX_VALUES[from[at + 5]] < 16 then
        return bor(lshift(HEX_VALUES[from[at + 2]], 12), lshift(HEX_VALUES[from[at + 3]], 8),
            lshift(HEX_VALUES[from[at + 4]], 4), HEX_VALUES[from[at + 5]])
    end
end

local function code_point_at(from, at)
    local code = code_at(from, at)
    if not code or band(code, 0xf800) ~= 0xd800 then return code, at + 6 end
    local low = code < 0xdc00 and code_at(from, at + 6)
    if not low or band(low, 0xfc00) ~= 0xdc00 then return nil end
    return 0x10000 + lshift(band(code, 0x3ff), 10) + band(low, 0x3ff), at + 12
end

local function put_utf8(to, size, code)
    if code < 0x80 then
        to[size] = code
        return size + 1
    end
    local more = code < 0x800 and 1 or code < 0x10000 and 2 or 3
    to[size] = bor(rshift(0xff80, more), rshift(code, 6 * more))
    to[size + more] = bor(0x80, band(code, 63))
    if more > 1 then to[size + more - 1] = bor(0x80, band(rshift(code, 6), 63)) end
    if more > 2 then to[size + 1] = bor(0x80, band(rshift(code, 12), 63)) end
    return size + more + 1
end

-- `to` has room for all of the text. Control characters pass, and so does invalid UTF-8.
function scalars.string(from, at, to)
    local size = 0
    at = at + 1
    while true do
        local byte = from[at]
        if IS_PLAIN[byte] == 1 then
            to[size], size, at = byte, size + 1, at + 1
        elseif byte == QUOTE then
            return to_string(to, size), at + 1
        elseif byte == 0 then
            return nil, at, "unexpected end of string"
        elseif from[at + 1] == LETTER_U then
            local code, after = code_point_at(from, at)
            if not code then return nil, at, "invalid unicode escape code" end
            size, at = put_utf8(to, size, code), after
        elseif UNESCAPED[from[at + 1]] ~= 0 then
            to[size], size, at = UNESCAPED[from[at + 1]], size + 1, at + 2
        else
            return nil, at, "invalid escape code"
        end
    end
end

-- What strtod takes and JSON does not.
local function is_foreign_number(text, at)
    local start = string.lower(sub(text, at + 1, at + 4))
    return find(start, "^%+") or find(start, "^%-?0[x%d]") or find(start, "^%-?inf")
        or find(start, "^%-?nan")
end

local function read_number(from, at)
    local value = strtod(from + at, number_end)
    local after = tonumber(number_end[0] - from)
    if after == at then return nil, at, "invalid number" end
    -- `nan(...)` sets the bits that LuaJIT keeps types in.
    return value == value and value or 0 / 0, after
end

function scalars.other(text, from, at, is_lenient, null)
    local byte = from[at]
    if byte >= ZERO and byte <= NINE or byte == MINUS then
        if not is_lenient and is_foreign_number(text, at) then return nil, at, "invalid number" end
        return read_number(from, at)
    end
    if sub(text, at + 1, at + 4) == "true" then return true, at + 4 end
    if sub(text, at + 1, at + 5) == "false" then return false, at + 5 end
    if sub(text, at + 1, at + 4) == "null" then return null, at + 4 end
    if is_lenient and is_foreign_number(text, at) then return read_number(from, at) end
    return nil, at, "invalid token"
end

return scalars
