-- Base 64 in the standard alphabet and in that for URLs, each with `encode` and `decode`.
local host = ...
local bytes = host.import "nginx/codecs/bytes"
local buffers, to_string = bytes.buffers, host.ffi.string
local band, bor, lshift, rshift, floor = bit.band, bit.bor, bit.lshift, bit.rshift, math.floor

local PADDING = string.byte "="
local LETTERS_AND_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

local function put_digits(digits, to, at, group)
    to[at], to[at + 1] = digits[rshift(group, 18)], digits[band(rshift(group, 12), 63)]
    to[at + 2], to[at + 3] = digits[band(rshift(group, 6), 63)], digits[band(group, 63)]
end

local function encode(digits, text, is_padded)
    local whole, rest = floor(#text / 3), #text % 3
    local size, from, to = 4 * whole, buffers(text, 4 * whole + 4)
    for index = 0, whole - 1 do
        local at = 3 * index
        local group = bor(lshift(from[at], 16), lshift(from[at + 1], 8), from[at + 2])
        put_digits(digits, to, 4 * index, group)
    end
    if rest == 0 then return to_string(to, size) end
    -- A string ends in a NUL, which can be read.
    put_digits(digits, to, size, bor(lshift(from[3 * whole], 16), lshift(from[3 * whole + 1], 8)))
    to[size + 3], to[size + rest + 1] = PADDING, PADDING
    return to_string(to, size + (is_padded and 4 or rest + 1))
end

-- nginx needs no padding, and ignores whatever follows the first `=`.
local function decode(values, text)
    local length, size, from, to = 0, 0, buffers(text, #text + 3)
    while values[from[length]] < 64 do length = length + 1 end
    if length % 4 == 1 or length < #text and from[length] ~= PADDING then return nil end
    for at = 0, length - 1, 4 do
        local last = at + 3 < length and band(values[from[at + 3]], 63) or 0
        local group = bor(lshift(values[from[at]], 18), lshift(values[from[at + 1]], 12),
            lshift(band(values[from[at + 2]], 63), 6), last)
        to[size], to[size + 1], to[size + 2] = rshift(group, 16), rshift(group, 8), group
        size = size + 3
    end
    return to_string(to, floor(length * 3 / 4))
end

local function codec(alphabet)
    local digits, values = host.ffi.new("uint8_t[65]", alphabet), bytes.digit_values(alphabet)
    return {
        encode = function(text, is_padded) return encode(digits, text, is_padded) end,
        decode = function(text) return decode(values, text) end,
    }
end

return { standard = codec(LETTERS_AND_DIGITS .. "+/"), url = codec(LETTERS_AND_DIGITS .. "-_") }
