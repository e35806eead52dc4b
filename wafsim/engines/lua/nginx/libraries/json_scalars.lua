-- Reads JSON's strings, numbers and words as lua-cjson does, from the bytes `from` at offset `at`.
--
-- A reader returns the value and the offset after it; or nil, an offset and what is wrong there.
local host = ...
local ffi = host.ffi
local bytes = host.import "nginx/codecs/bytes"
local HEX_VALUES, char, find, sub = bytes.HEX_VALUES, string.char, string.find, string.sub
local band, bor, lshift, rshift, tobit = bit.band, bit.bor, bit.lshift, bit.rshift, bit.tobit

ffi.cdef [[
double wafsim_strtod(const uint8_t *, const uint8_t **) asm("strtod");
int wafsim_strcspn(const uint8_t *, const char *) asm("strcspn");
]]
local strtod, strcspn = ffi.C.wafsim_strtod, ffi.C.wafsim_strcspn
local number_end = ffi.new "const uint8_t *[1]"

local QUOTE, BACKSLASH, LETTER_U, MINUS, ZERO, NINE = string.byte('"\\u-09', 1, 6)
local FEW_BYTES = 64
local ESCAPES = { ['"'] = '"', ["\\"] = "\\", ["/"] = "/", b = "\b", t = "\t", n = "\n", f = "\f",
    r = "\r" }
local UNESCAPED = bytes.map(function(_, letter) return string.byte(ESCAPES[letter] or "\0") end)
local IS_PLAIN = bytes.map(function(_, letter) return not find(letter, '[%z"\\]') end)

local scalars, output = {}, host.buffer.new()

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

local function continuation(code, shift) return bor(0x80, band(rshift(code, shift), 63)) end

local function utf8(code)
    if code < 0x80 then return char(code) end
    if code < 0x800 then return char(bor(0xc0, rshift(code, 6)), continuation(code, 0)) end
    if code < 0x10000 then
        return char(bor(0xe0, rshift(code, 12)), continuation(code, 6), continuation(code, 0))
    end
    return char(bor(0xf0, rshift(code, 18)), continuation(code, 12), continuation(code, 6),
        continuation(code, 0))
end

-- Byte by byte, which is what lua-cjson's cost follows. Control characters and invalid UTF-8 pass.
local function read_bytewise(from, at)
    output:reset()
    at = tobit(at + 1)
    while true do
        local byte = from[at]
        if IS_PLAIN[byte] == 1 then
            output:put(char(byte))
            at = tobit(at + 1)
        elseif byte == QUOTE then
            return output:tostring(), at + 1
        elseif byte == 0 then
            return nil, at, "unexpected end of string"
        elseif from[at + 1] == LETTER_U then
            local code, after = code_point_at(from, at)
            if not code then return nil, at, "invalid unicode escape code" end
            output:put(utf8(code))
            at = after
        elseif UNESCAPED[from[at + 1]] ~= 0 then
            output:put(char(UNESCAPED[from[at + 1]]))
            at = at + 2
        else
            return nil, at, "invalid escape code"
        end
    end
end

function scalars.string(from, at)
    -- To enter a loop at all would cost more than lua-cjson spends on a short string.
    local length = strcspn(from + at + 1, '"\\')
    if length > FEW_BYTES or from[at + 1 + length] ~= QUOTE then return read_bytewise(from, at) end
    return ffi.string(from + at + 1, length), at + length + 2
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
