-- Base 64 in the standard alphabet and in that for URLs, each with `encode` and `decode`.
local host = ...
local bytes = host.import "nginx/codecs/bytes"
local byte_at, scratch, to_string, find = bytes.at, bytes.scratch, host.ffi.string, string.find
local band, bor, lshift, rshift, tobit = bit.band, bit.bor, bit.lshift, bit.rshift, bit.tobit

local PADDING = string.byte "="
local LETTERS_AND_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

local function put_digits(digits, to, at, group)
    to[at], to[at + 1] = digits[rshift(group, 18)], digits[band(rshift(group, 12), 63)]
    to[at + 2], to[at + 3] = digits[band(rshift(group, 6), 63)], digits[band(group, 63)]
end

local function two_bytes(text, at)
    return bor(lshift(byte_at(text, at), 16), lshift(byte_at(text, at + 1), 8))
end

local function encode(digits, text, is_padded)
    local to, size, rest = scratch(2 * #text + 4), 0, #text % 3
    local whole = #text - rest
    for at = 0, whole - 1, 3 do
        put_digits(digits, to, size, bor(two_bytes(text, at), byte_at(text, at + 2)))
        size = tobit(size + 4)
    end
    if rest == 0 then return to_string(to, size) end
    put_digits(digits, to, size, two_bytes(text, whole))
    to[size + 3], to[size + rest + 1] = PADDING, PADDING
    return to_string(to, size + (is_padded and 4 or rest + 1))
end

local function digit(values, text, at, shift) return lshift(values[byte_at(text, at)], shift) end

-- nginx needs no padding, and ignores whatever follows the first `=`.
local function decode(values, text)
    local length = (find(text, "=", 1, true) or #text + 1) - 1
    local rest = band(length, 3)
    if rest == 1 then return nil end
    for at = 0, length - 1 do
        if values[byte_at(text, at)] < 0 then return nil end
    end
    local to, size, whole = scratch(length), 0, length - rest
    for at = 0, whole - 1, 4 do
        local group = bor(digit(values, text, at, 18), digit(values, text, at + 1, 12),
            digit(values, text, at + 2, 6), digit(values, text, at + 3, 0))
        to[size], to[size + 1], to[size + 2] = rshift(group, 16), rshift(group, 8), group
        size = tobit(size + 3)
    end
    if rest == 0 then return to_string(to, size) end
    local group = bor(digit(values, text, whole, 18), digit(values, text, whole + 1, 12),
        rest == 3 and digit(values, text, whole + 2, 6) or 0)
    to[size], to[size + 1] = rshift(group, 16), rshift(group, 8)
    return to_string(to, size + rest - 1)
end

local function codec(alphabet)
    local digits, values = host.ffi.new("uint8_t[65]", alphabet), bytes.digit_values(alphabet)
    return {
        encode = function(text, is_padded) return encode(digits, text, is_padded) end,
        decode = function(text) return decode(values, text) end,
    }
end

return { standard = codec(LETTERS_AND_DIGITS .. "+/"), url = codec(LETTERS_AND_DIGITS .. "-_") }
