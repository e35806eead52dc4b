-- The escapes, base 64 and hashes of `ngx`, and the module `ngx.base64`.
local host = ...
local function codec(name) return host.import("nginx/codecs/" .. name) end
local checks = host.import "sandbox/checks"
local arguments, base64, crc32 = codec "arguments", codec "base64", codec "crc32"
local digests, quote_sql, uri, to_hex = codec "digests", codec "sql", codec "uri",
    codec "bytes".to_hex
local type, select, any_text, fail = type, select, checks.any_text, checks.fail

local LAST_ESCAPE_TYPE = 6
local functions = {}

function functions.escape_uri(text, kind)
    if kind == nil then return uri.escape(any_text(text)) end
    if type(kind) ~= "number" then fail '"type" is not a number' end
    if not (kind >= 0 and kind <= LAST_ESCAPE_TYPE) then
        fail('"type" ' .. kind .. " out of range")
    end
    return uri.escape(any_text(text), math.floor(kind))
end

function functions.unescape_uri(text) return uri.unescape(any_text(text)) end

function functions.encode_args(...)
    local count, values = select("#", ...), ...
    if count ~= 1 then fail("expecting 1 argument but seen " .. count) end
    if type(values) ~= "table" then checks.expected("table", values, 1, "encode_args") end
    return arguments.encode(values)
end

function functions.decode_args(...)
    local count, text, most = select("#", ...), ...
    if count ~= 1 and count ~= 2 then fail("expecting 1 or 2 arguments but seen " .. count) end
    text = checks.text(text, 1, "decode_args")
    return arguments.decode(text, count == 2 and checks.integer(most, 2, "decode_args"))
end

function functions.encode_base64(text, unpadded)
    if unpadded and unpadded ~= true then
        fail("bad no_padding: boolean expected, got " .. type(unpadded))
    end
    return base64.standard.encode(any_text(text), not unpadded)
end

function functions.decode_base64(text)
    if type(text) ~= "string" then fail "string argument only" end
    return base64.standard.decode(text)
end

function functions.md5(text) return to_hex(digests.md5(any_text(text))) end
function functions.md5_bin(text) return digests.md5(any_text(text)) end
function functions.sha1_bin(text) return digests.sha1(any_text(text)) end
function functions.crc32_short(text) return crc32.short(any_text(text)) end
function functions.crc32_long(text) return crc32.long(any_text(text)) end

function functions.hmac_sha1(...)
    local count, key, text = select("#", ...), ...
    if count ~= 2 then fail("expecting 2 arguments, but got " .. count) end
    key, text = checks.text(key, 1, "hmac_sha1"), checks.text(text, 2, "hmac_sha1")
    return host.python.hmac_sha1(key, text)
end

function functions.quote_sql_str(...)
    if select("#", ...) ~= 1 then fail "expecting one argument" end
    return quote_sql(checks.text(..., 1, "quote_sql_str"))
end

local function encode_base64url(text)
    if type(text) ~= "string" then return nil, "must provide a string" end
    return base64.url.encode(text, false)
end

local function decode_base64url(text)
    if type(text) ~= "string" then return nil, "must provide a string" end
    local decoded = base64.url.decode(text)
    if decoded then return decoded end
    return nil, "invalid input"
end

return function(ngx)
    for name, each in pairs(functions) do ngx[name] = each end
    host.modules["ngx.base64"] = function()
        return { encode_base64url = encode_base64url, decode_base64url = decode_base64url }
    end
end
