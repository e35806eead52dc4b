-- MD5 and SHA-1 (RFC 1321 and 3174) at the cost of nginx's own plain C.
--
-- OpenSSL, which Python would use, is several times faster on long input, and a call to Python is
-- dearer than a short digest. The steps are written out, so that LuaJIT compiles straight code.
local host = ...
local ffi, format = host.ffi, string.format
local pointer = host.import "nginx/codecs/bytes".pointer

local BLOCK, WORDS = 64, ffi.typeof "const int32_t *"
local FIRST_STATE = ffi.new("uint32_t[5]", 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0)
local state, schedule = ffi.new "int32_t[5]", ffi.new "int32_t[16]"
local tail = ffi.new "union { uint8_t bytes[128]; int32_t words[32]; }"

-- A function of `words` and `first` that takes one block into the state.
local function compression(registers, count, step)
    local lines = {
        "local bit, state, schedule = ...",
        "local band, bor, bxor, bnot = bit.band, bit.bor, bit.bxor, bit.bnot",
        "local rol, bswap, tobit = bit.rol, bit.bswap, bit.tobit",
        "return function(words, first)",
    }
    for index, name in ipairs(registers) do
        lines[#lines + 1] = format("local %s = state[%d]", name, index - 1)
    end
    for index = 0, count - 1 do
        lines[#lines + 1] = step(index, unpack(registers))
        table.insert(registers, 1, table.remove(registers))
    end
    for index, name in ipairs(registers) do
        lines[#lines + 1] = format("state[%d] = tobit(state[%d] + %s)", index - 1, index - 1, name)
    end
    local source = table.concat(lines, "\n") .. " end"
    return assert(host.compile(source, "=[wafsim] digests", host.pristine))(bit, state, schedule)
end

local function filled(template, values) return (string.gsub(template, "%u", values)) end

local CHOICE, PARITY = "bxor(D, band(B, bxor(C, D)))", "bxor(B, bxor(C, D))"
local MD5_ROUNDS = {
    { mix = CHOICE, first = 0, stride = 1, 7, 12, 17, 22 },
    { mix = "bxor(C, band(D, bxor(B, C)))", first = 1, stride = 5, 5, 9, 14, 20 },
    { mix = PARITY, first = 5, stride = 3, 4, 11, 16, 23 },
    { mix = "bxor(C, bor(B, bnot(D)))", first = 0, stride = 7, 6, 10, 15, 21 },
}
local compress_md5 = compression({ "a", "b", "c", "d" }, 64, function(index, a, b, c, d)
    local round = MD5_ROUNDS[math.floor(index / 16) + 1]
    return filled("A = tobit(rol(tobit(A + words[first + W] + K) + " .. round.mix .. ", S) + B)", {
        A = a, B = b, C = c, D = d, S = round[index % 4 + 1],
        W = (round.first + round.stride * index) % 16,
        K = bit.tobit(math.floor(math.abs(math.sin(index + 1)) * 2 ^ 32)),
    })
end)

local SHA1_ROUNDS = {
    { CHOICE, 0x5a827999 }, { PARITY, 0x6ed9eba1 },
    { "bor(band(B, C), band(D, bor(B, C)))", 0x8f1bbcdc }, { PARITY, 0xca62c1d6 },
}
local compress_sha1 = compression({ "a", "b", "c", "d", "e" }, 80, function(index, a, b, c, d, e)
    local mix, constant = unpack(SHA1_ROUNDS[math.floor(index / 20) + 1])
    local word = index < 16 and "bswap(words[first + W])"
        or "rol(bxor(schedule[X], schedule[Y], schedule[Z], schedule[W]), 1)"
    local template = "schedule[W] = " .. word .. " E = tobit(tobit(tobit(E + schedule[W] + K) + "
        .. mix .. ") + rol(A, 5)) B = rol(B, 30)"
    return filled(template, {
        A = a, B = b, C = c, D = d, E = e, K = bit.tobit(constant),
        W = index % 16, X = (index - 3) % 16, Y = (index - 8) % 16, Z = (index - 14) % 16,
    })
end)

-- Pads the text and compresses it. `put_length` writes the last two words.
local function absorb(text, compress, put_length)
    local rest = #text % BLOCK
    local words, whole = ffi.cast(WORDS, text), #text - rest
    ffi.copy(state, FIRST_STATE, 20)
    for first = 0, whole / 4 - 1, 16 do compress(words, first) end
    ffi.fill(tail, 2 * BLOCK)
    ffi.copy(tail, pointer(text) + whole, rest)
    tail.bytes[rest] = 0x80
    local last = rest < BLOCK - 8 and 0 or 16
    put_length(last + 14, bit.tobit(#text * 8), bit.rshift(#text, 29))
    words = ffi.cast(WORDS, tail.words)
    for first = 0, last, 16 do compress(words, first) end
end

local function little_endian(at, low, high) tail.words[at], tail.words[at + 1] = low, high end
local function big_endian(at, low, high) little_endian(at, bit.bswap(high), bit.bswap(low)) end

local digests = {}

function digests.md5(text)
    absorb(text, compress_md5, little_endian)
    return ffi.string(state, 16)
end

function digests.sha1(text)
    absorb(text, compress_sha1, big_endian)
    for index = 0, 4 do state[index] = bit.bswap(state[index]) end
    return ffi.string(state, 20)
end

return digests
