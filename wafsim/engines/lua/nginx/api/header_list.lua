-- The headers of a request or a response, in their order: `names`, `lowered` names and `values`.
local host = ...
local copied = host.import("nginx/api/state").copied
local escape = host.import("nginx/codecs/uri").escape
local lower, find, rawget, new_table = string.lower, string.find, rawget, table.new

local AS_NAME, AS_VALUE = 7, 8
local LONGEST_USUAL_NAME = 64
local header_list = { DEFAULT_LIMIT = 100 }

function header_list.new() return { names = {}, lowered = {}, values = {} } end

function header_list.add(list, name, value)
    local place = #list.names + 1
    list.names[place], list.lowered[place], list.values[place] = name, lower(name), value
end

function header_list.first(list, key)
    local lowered = list.lowered
    for place = 1, #lowered do
        if lowered[place] == key then return list.values[place] end
    end
    return nil
end

function header_list.all(list, key)
    local lowered, found = list.lowered, {}
    for place = 1, #lowered do
        if lowered[place] == key then found[#found + 1] = list.values[place] end
    end
    return found
end

-- The first header of that name takes the value, and the others go. An empty value removes all.
function header_list.replace(list, name, value)
    local key, is_placed, kept = lower(name), value == "", 0
    local names, lowered, values = list.names, list.lowered, list.values
    for place = 1, #names do
        local other_name, other_key, other_value = names[place], lowered[place], values[place]
        names[place], lowered[place], values[place] = nil, nil, nil
        if other_key ~= key or not is_placed then
            if other_key == key then other_value, is_placed = value, true end
            kept = kept + 1
            names[kept], lowered[kept], values[kept] = other_name, other_key, other_value
        end
    end
    if not is_placed then header_list.add(list, name, value) end
end

local function put(list, name, value, adds, single)
    value = escape(tostring(value), AS_VALUE)
    if adds and not single[lower(name)] then return header_list.add(list, name, value) end
    header_list.replace(list, name, value)
end

-- Sets, or `adds`, what a script gave: nil, a value or a list. A name in `single` has one value.
function header_list.assign(list, name, value, adds, single)
    name = escape(name, AS_NAME)
    if value == nil or type(value) == "table" and #value == 0 then value = "" end
    if type(value) ~= "table" then return put(list, name, value, adds, single) end
    for place = 1, #value do put(list, name, value[place], adds or place > 1, single) end
end

-- Without a loop or `string.gsub`, either of which would end the caller's compiled trace.
local function dashed(name)
    if #name > LONGEST_USUAL_NAME then return (string.gsub(name, "_", "-")) end
    local found = find(name, "_", 1, true)
    if not found then return name end
    return string.sub(name, 1, found - 1) .. "-" .. dashed(string.sub(name, found + 1))
end
header_list.dashed = dashed

local ANY_SPELLING = {
    __index = function(headers, name) return rawget(headers, dashed(lower(name))) end,
}

-- What `get_headers` returns. `limit` is 0 for all.
function header_list.as_table(list, limit, is_raw)
    local names, values, count = is_raw and list.names or list.lowered, list.values, #list.values
    local is_truncated = limit > 0 and count > limit
    if is_truncated then count = limit end
    local headers = new_table(0, count)
    for place = 1, count do
        local name, value = names[place], copied(values[place])
        local earlier = headers[name]
        if not earlier then
            headers[name] = value
        elseif type(earlier) == "table" then
            earlier[#earlier + 1] = value
        else
            headers[name] = { earlier, value }
        end
    end
    if not is_raw then setmetatable(headers, ANY_SPELLING) end
    if is_truncated then return headers, "truncated" end
    return headers
end

function header_list.set_of(names)
    local set = {}
    for name in string.gmatch(names, "%S+") do set[name] = true end
    return set
end

return header_list
