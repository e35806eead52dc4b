-- Percent-encoding, as `ngx.escape_uri` and `ngx.unescape_uri` do it. Both take strings only.
local host = ...
local bytes = host.import "nginx/codecs/bytes"
local pointer, buffers, HEX_VALUES = bytes.pointer, bytes.buffers, bytes.HEX_VALUES
local to_string, band, bor, rshift = host.ffi.string, bit.band, bit.bor, bit.rshift

local PERCENT, COMPONENT = 37, 2
local DIGITS = host.ffi.new("uint8_t[17]", "0123456789ABCDEF")
local UNPRINTABLE = "%c\128-\255"
-- By the module's own numbers: URI, arguments, component, HTML, refresh, memcached, mail,
-- a header's name and its value.
local ESCAPED = {
    [0] = UNPRINTABLE .. " #%%?", UNPRINTABLE .. " #%%+?", "^%w!'()*._~-",
    UNPRINTABLE .. " \"#%%'", UNPRINTABLE .. " \"'", "%z\1-\32%%", "%z\1-\32%%",
    UNPRINTABLE .. ' "(),/:;<=>?@[\\%]{}', "%z\1-\8\10-\31\127",
}
for kind = 0, #ESCAPED do
    local class = "[" .. ESCAPED[kind] .. "]"
    ESCAPED[kind] = bytes.map(function(byte)
        return string.find(string.char(byte), class) and 1 or 0
    end)
end
local PLAIN = bytes.map(function(byte) return byte == string.byte "+" and 32 or byte end)

local uri = {}

function uri.escape(text, kind)
    local escaped, scanned, last, count = ESCAPED[kind or COMPONENT], pointer(text), #text - 1, 0
    for at = 0, last do count = count + escaped[scanned[at]] end
    if count == 0 then return text end
    local size, from, to = 0, buffers(text, #text + 2 * count + 2)
    -- Without a branch, which would cost LuaJIT far more than it costs C.
    for at = 0, last do
        local byte = from[at]
        local flag = escaped[byte]
        to[size] = byte + flag * (PERCENT - byte)
        to[size + 1], to[size + 2] = DIGITS[rshift(byte, 4)], DIGITS[band(byte, 15)]
        size = size + 1 + flag + flag
    end
    return to_string(to, size)
end

-- Decodes the bytes from offset `at` up to `stop`.
local function unescape_part(text, at, stop)
    local size, from, to = 0, buffers(text, stop - at)
    while at < stop do
        local byte = from[at]
        to[size] = PLAIN[byte]
        if byte == PERCENT and at + 2 < stop then
            local high, low = HEX_VALUES[from[at + 1]], HEX_VALUES[from[at + 2]]
            if bor(high, low) < 16 then to[size], at = high * 16 + low, at + 2 end
        end
        at, size = at + 1, size + 1
    end
    return to_string(to, size)
end
uri.unescape_part = unescape_part

function uri.unescape(text) return unescape_part(text, 0, #text) end

return uri
