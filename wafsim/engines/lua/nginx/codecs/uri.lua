-- Percent-encoding, as `ngx.escape_uri` and `ngx.unescape_uri` do it. Both take strings only.
--
-- The loops have no branches, which would cost LuaJIT several times what they cost C.
local host = ...
local bytes = host.import "nginx/codecs/bytes"
local ffi, byte_at, scratch, to_string = host.ffi, bytes.at, bytes.scratch, host.ffi.string
local band, bor, bnot, tobit = bit.band, bit.bor, bit.bnot, bit.tobit
local lshift, rshift, arshift, cast = bit.lshift, bit.rshift, bit.arshift, ffi.cast

ffi.cdef 'void *wafsim_memchr(const void *, int, size_t) asm("memchr");'
local memchr = ffi.C.wafsim_memchr

local PERCENT, PLUS, SPACE = string.byte("%+ ", 1, 3)
local COMPONENT, FEW_BYTES, STRETCH, WORD = 2, 24, 512, ffi.typeof "int32_t *"
local UNPRINTABLE = "%c\128-\255"
-- By the module's own numbers: URI, arguments, component, HTML, refresh, memcached, mail,
-- a header's name and its value.
local ESCAPED = {
    [0] = UNPRINTABLE .. " #%%?", UNPRINTABLE .. " #%%+?", "^%w!'()*._~-",
    UNPRINTABLE .. " \"#%%'", UNPRINTABLE .. " \"'", "%z\1-\32%%", "%z\1-\32%%",
    UNPRINTABLE .. ' "(),/:;<=>?@[\\%]{}', "%z\1-\8\10-\31\127",
}
-- Four bytes for each byte: three of what is written for it, and how many of those count.
local WRITTEN = ffi.new("int32_t[?]", 256 * (#ESCAPED + 1))
for kind = 0, #ESCAPED do
    for byte = 0, 255 do
        local char = string.char(byte)
        local is_escaped = string.find(char, "[" .. ESCAPED[kind] .. "]")
        local entry = is_escaped and string.format("%%%02X\3", byte) or char .. "\0\0\1"
        ffi.copy(WRITTEN + 256 * kind + byte, entry, 4)
    end
end

-- Unescaping keeps the classes of the last three bytes, five bits each: a digit's value, 16 for `%`
-- and 17 for any other. Where they make an escape, `DECODED` has its byte less 256, else 0.
local CLASS = bytes.map(function(byte)
    return byte == PERCENT and 16 or math.min(bytes.HEX_VALUES[byte], 17)
end)
local DECODED = ffi.new "int16_t[32768]"
for byte = 0, 255 do DECODED[16 * 1024 + 32 * rshift(byte, 4) + byte % 16] = byte - 256 end
local PLAIN = bytes.map(function(byte) return byte == PLUS and SPACE or byte end)

local uri = {}

function uri.escape(text, kind)
    local first, needed = 256 * (kind or COMPONENT), 0
    for at = 0, #text - 1 do
        needed = tobit(needed + rshift(WRITTEN[bor(first, byte_at(text, at))], 24))
    end
    if needed == #text then return text end
    local to, size = scratch(needed + 4), 0
    for at = 0, #text - 1 do
        local written = WRITTEN[bor(first, byte_at(text, at))]
        cast(WORD, to + size)[0], size = written, tobit(size + rshift(written, 24))
    end
    return to_string(to, size)
end

local function lacks(byte, text, start, stop)
    return memchr(bytes.pointer(text) + start, byte, stop - start) == nil
end

-- These two write after `to[last]`, and return the new `last`.
local function put_plain(text, start, stop, to, last)
    for at = start, stop - 1 do
        last = last + 1
        to[last] = PLAIN[byte_at(text, at)]
    end
    return last
end

local function put_decoded(text, start, stop, to, last, classes)
    for at = start, stop - 1 do
        local byte = byte_at(text, at)
        classes = band(bor(lshift(classes, 5), CLASS[byte]), 0x7fff)
        local decoded = DECODED[classes]
        local if_escape = arshift(decoded, 8)
        last = tobit(last + 1 + if_escape + if_escape)
        to[last] = bor(band(PLAIN[byte], bnot(if_escape)), decoded)
    end
    return last, classes
end

-- The cheaper loop serves each stretch that no escape reaches into.
local function put_stretches(text, start, stop, to)
    local last, classes = -1, 0
    for first = start, stop - 1, STRETCH do
        local after = math.min(first + STRETCH, stop)
        if lacks(PERCENT, text, math.max(first - 2, start), after) then
            last, classes = put_plain(text, first, after, to, last), 0
        else
            last, classes = put_decoded(text, first, after, to, last, classes)
        end
    end
    return last
end

-- Decodes the bytes from offset `start` up to `stop`.
local function unescape_part(text, start, stop)
    local to, last = scratch(stop - start), nil
    if stop - start > STRETCH then
        last = put_stretches(text, start, stop, to)
    elseif not lacks(PERCENT, text, start, stop) then
        last = put_decoded(text, start, stop, to, -1, 0)
    elseif stop - start > FEW_BYTES or not lacks(PLUS, text, start, stop) then
        last = put_plain(text, start, stop, to, -1)
    else
        -- To enter a loop at all would cost more than nginx spends on so few bytes.
        return to_string(bytes.pointer(text) + start, stop - start)
    end
    return to_string(to, last + 1)
end
uri.unescape_part = unescape_part

function uri.unescape(text) return unescape_part(text, 0, #text) end

return uri
