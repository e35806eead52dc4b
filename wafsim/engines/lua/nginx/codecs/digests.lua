-- MD5 and SHA-1 (RFC 1321 and 3174) at the cost of nginx's own plain C.
--
-- OpenSSL, which Python would use, is several times faster on long input, and a call to Python is
-- dearer than a short digest.
local host = ...
local ffi = host.ffi
local band, bor, bxor = bit.band, bit.bor, bit.bxor
local rol, bswap, tobit = bit.rol, bit.bswap, bit.tobit
local pointer = host.import "nginx/codecs/bytes".pointer

local BLOCK, WORDS = 64, ffi.typeof "const int32_t *"
local FIRST_STATE = ffi.new("uint32_t[5]",
    0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0)
local state, schedule = ffi.new "int32_t[5]", ffi.new "int32_t[80]"
local tail = ffi.new "int32_t[32]"

local MD5_ROUNDS = {
    { mix = "bxor(D, band(B, bxor(C, D)))", first = 0, stride = 1, 7, 12, 17, 22 },
    { mix = "bxor(C, band(D, bxor(B, C)))", first = 1, stride = 5, 5, 9, 14, 20 },
    { mix = "bxor(B, bxor(C, D))", first = 5, stride = 3, 4, 11, 16, 23 },
    { mix = "bxor(C, bor(B, bnot(D)))", first = 0, stride = 7, 6, 10, 15, 21 },
}
local MD5_SOURCE = [[
local state, word_at, band, bor, bxor, bnot, rol, tobit = ...
return function(blocks, first)
    local a, b, c, d = state[0], state[1], state[2], state[3]
    %s
    state[0], state[1] = tobit(state[0] + a), tobit(state[1] + b)
    state[2], state[3] = tobit(state[2] + c), tobit(state[3] + d)
end]]

local function word_at(blocks, index) return ffi.cast(WORDS, blocks)[index] end

-- MD5's 64 steps are written out, since as loops they would take twice as long as nginx's.
local function written_out_md5()
    local steps, a, b, c, d = {}, "a", "b", "c", "d"
    for index = 0, 63 do
        local round = MD5_ROUNDS[math.floor(index / 16) + 1]
        local step = "A = tobit(rol(tobit(A + word_at(blocks, first + W) + K) + " .. round.mix
        steps[index + 1] = string.gsub(step .. ", S) + B)", "%u", {
            A = a, B = b, C = c, D = d, S = round[index % 4 + 1],
            W = (round.first + round.stride * index) % 16,
            K = tobit(math.floor(math.abs(math.sin(index + 1)) * 2 ^ 32)),
        })
        a, b, c, d = d, a, b, c
    end
    local source = string.format(MD5_SOURCE, table.concat(steps, "\n"))
    local make = assert(host.compile(source, "=[wafsim] md5", host.pristine))
    return make(state, word_at, band, bor, bxor, bit.bnot, rol, tobit)
end
local compress_md5 = written_out_md5()

local function sha1_step(index, mixed, constant, a, b, c, d, e)
    return tobit(rol(a, 5) + mixed + e + constant + schedule[index]), a, rol(b, 30), c, d
end

local function compress_sha1(blocks, first)
    for index = 0, 15 do schedule[index] = bswap(word_at(blocks, first + index)) end
    for index = 16, 79 do
        schedule[index] = rol(bxor(schedule[index - 3], schedule[index - 8], schedule[index - 14],
            schedule[index - 16]), 1)
    end
    local a, b, c, d, e = state[0], state[1], state[2], state[3], state[4]
    for index = 0, 19 do
        a, b, c, d, e = sha1_step(index, bxor(d, band(b, bxor(c, d))), 0x5a827999, a, b, c, d, e)
    end
    for index = 20, 39 do
        a, b, c, d, e = sha1_step(index, bxor(b, c, d), 0x6ed9eba1, a, b, c, d, e)
    end
    for index = 40, 59 do
        local majority = bor(band(b, c), band(d, bor(b, c)))
        a, b, c, d, e = sha1_step(index, majority, tobit(0x8f1bbcdc), a, b, c, d, e)
    end
    for index = 60, 79 do
        a, b, c, d, e = sha1_step(index, bxor(b, c, d), tobit(0xca62c1d6), a, b, c, d, e)
    end
    state[0], state[1], state[2] = tobit(state[0] + a), tobit(state[1] + b), tobit(state[2] + c)
    state[3], state[4] = tobit(state[3] + d), tobit(state[4] + e)
end

-- Pads the text and compresses it. `put_length` writes the last two words.
local function absorb(text, compress, put_length)
    local rest = band(#text, BLOCK - 1)
    local whole = #text - rest
    ffi.copy(state, FIRST_STATE, 20)
    for first = 0, bit.rshift(whole, 2) - 1, 16 do compress(text, first) end
    ffi.fill(tail, 2 * BLOCK)
    ffi.copy(tail, pointer(text) + whole, rest)
    tail[bit.rshift(rest, 2)] = bor(tail[bit.rshift(rest, 2)], bit.lshift(0x80, 8 * rest))
    local last = rest < BLOCK - 8 and 0 or 16
    put_length(last + 14, bit.lshift(#text, 3), bit.rshift(#text, 29))
    compress(tail, 0)
    if last > 0 then compress(tail, last) end
end

local function little_endian(at, low, high) tail[at], tail[at + 1] = low, high end
local function big_endian(at, low, high) little_endian(at, bswap(high), bswap(low)) end

local digests = {}

function digests.md5(text)
    absorb(text, compress_md5, little_endian)
    return ffi.string(state, 16)
end

function digests.sha1(text)
    absorb(text, compress_sha1, big_endian)
    for index = 0, 4 do state[index] = bswap(state[index]) end
    return ffi.string(state, 20)
end

return digests
