-- CRC-32 in nginx's two ways, which differ in cost: half a byte at a time, or a whole one.
local host = ...
local bytes = host.import "nginx/codecs/bytes"
local byte_at, band, bxor, bnot, rshift = bytes.at, bit.band, bit.bxor, bit.bnot, bit.rshift

local POLYNOMIAL = 0xedb88320

local function remainders(bits)
    return bytes.map(function(value)
        for _ = 1, bits do value = bxor(rshift(value, 1), band(value, 1) * POLYNOMIAL) end
        return value
    end, "int32_t")
end
local OF_HALVES, OF_BYTES = remainders(4), remainders(8)

local crc32 = {}

function crc32.short(text)
    local sum = -1
    for at = 0, #text - 1 do
        sum = bxor(OF_HALVES[band(bxor(sum, byte_at(text, at)), 15)], rshift(sum, 4))
        sum = bxor(OF_HALVES[band(bxor(sum, rshift(byte_at(text, at), 4)), 15)], rshift(sum, 4))
    end
    return bnot(sum) % 2 ^ 32
end

function crc32.long(text)
    local sum = -1
    for at = 0, #text - 1 do
        sum = bxor(OF_BYTES[band(bxor(sum, byte_at(text, at)), 255)], rshift(sum, 8))
    end
    return bnot(sum) % 2 ^ 32
end

return crc32
