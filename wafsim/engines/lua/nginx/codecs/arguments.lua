-- Query strings and form bodies, as `ngx.decode_args` and `ngx.encode_args` see them.
local host = ...
local uri = host.import "nginx/codecs/uri"
local fail = host.import "sandbox/checks".fail
local escape, unescape_part = uri.escape, uri.unescape_part
local type, find, new_table = type, string.find, table.new

local DEFAULT_MOST = 100
local arguments, output = {}, host.buffer.new()

-- A `most` of 0 or less is no limit. Pairs without a name count towards it.
function arguments.decode(text, most)
    most = most or DEFAULT_MOST
    local found, size, start, equals, count = new_table(0, 4), #text, 0, 0, 0
    while start < size do
        local stop = (find(text, "&", start + 1, true) or size + 1) - 1
        -- Remembered, or names without values would take quadratic time.
        if equals <= start then equals = find(text, "=", start + 1, true) or size + 1 end
        local name_stop = equals <= stop and equals - 1 or stop
        if name_stop > start then
            local name = unescape_part(text, start, name_stop)
            local value, earlier = equals > stop or unescape_part(text, equals, stop), found[name]
            if earlier == nil then
                found[name] = value
            elseif type(earlier) == "table" then
                earlier[#earlier + 1] = value
            else
                found[name] = { earlier, value }
            end
        end
        start, count = stop + 1, count + 1
        if count == most and stop < size then return found, "truncated" end
    end
    return found
end

local function put_pair(name, value)
    local kind = type(value)
    if kind == "string" or kind == "number" then
        output:put("&", name, "=", escape(tostring(value)))
    elseif kind ~= "boolean" then
        fail("attempt to use " .. kind .. " as query arg value")
    elseif value then
        output:put("&", name)
    end
end

function arguments.encode(values)
    output:reset()
    for name, value in next, values do
        if type(name) ~= "string" then
            fail 'attempt to use a non-string key in the "args" option table'
        end
        name = escape(name)
        if type(value) == "table" then
            for _, each in next, value do put_pair(name, each) end
        else
            put_pair(name, value)
        end
    end
    return output:skip(1):tostring()
end

return arguments
