-- Makes `pairs` go in one order. LuaJIT's differs from process to process, and with it would the
-- pattern that a script meets first, and so blames.
local host = ...

local RANK = { number = 1, string = 2, boolean = 3 }

local function before(one, other)
    local kind = type(one)
    if kind ~= type(other) then return RANK[kind] < RANK[type(other)] end
    if kind == "boolean" then return other and not one end
    return one < other
end

local function is_sequence(subject)
    local expected = 1
    for key in next, subject do
        if key ~= expected then return false end
        expected = expected + 1
    end
    return true
end

function host.globals.pairs(subject)
    local step, over, start = pairs(subject)
    if step ~= next or is_sequence(over) then return step, over, start end
    local keys, places = {}, {}
    for key in next, over do
        if not RANK[type(key)] then return step, over, start end
        keys[#keys + 1] = key
    end
    table.sort(keys, before)
    for place, key in ipairs(keys) do places[key] = place end
    -- Stateless, as `next` is, and blind to keys that were removed on the way.
    return function(_, previous)
        for place = (places[previous] or 0) + 1, #keys do
            local value = rawget(over, keys[place])
            if value ~= nil then return keys[place], value end
        end
    end, over, nil
end
