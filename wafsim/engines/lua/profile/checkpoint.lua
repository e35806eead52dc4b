-- Remembers all tables and upvalues that scripts can reach, so that a request can be undone.
-- Compiled traces survive that, which is the point of a rehearsal.
local host = ...

local function take()
    local contents, metatables, upvalues = {}, {}, {}
    local pending, seen = {}, { [host.pristine] = true }
    local function reach(value)
        local kind = type(value)
        if (kind == "table" or kind == "function") and not seen[value]
            and not host.unrestored[value] then
            seen[value], pending[#pending + 1] = true, value
        end
    end
    reach(host)
    for _, module in next, host.imported do reach(module) end
    while pending[1] do
        local object = table.remove(pending)
        local copy = {}
        if type(object) == "table" then
            contents[object], metatables[object] = copy, debug.getmetatable(object)
            reach(metatables[object])
            for key, value in next, object do
                copy[key] = value
                reach(key)
                reach(value)
            end
        else
            upvalues[object], copy.count = copy, debug.getinfo(object, "u").nups
            reach(debug.getfenv(object))
            for index = 1, copy.count do
                copy[index] = select(2, debug.getupvalue(object, index))
                reach(copy[index])
            end
        end
    end
    return contents, metatables, upvalues
end

local function restore_table(object, copy, metatable)
    for key in next, object do
        if copy[key] == nil then rawset(object, key, nil) end
    end
    for key, value in next, copy do
        if not rawequal(rawget(object, key), value) then rawset(object, key, value) end
    end
    if not rawequal(debug.getmetatable(object), metatable) then
        debug.setmetatable(object, metatable)
    end
end

local function restore_function(object, copy)
    for index = 1, copy.count do
        local _, value = debug.getupvalue(object, index)
        if not rawequal(value, copy[index]) then debug.setupvalue(object, index, copy[index]) end
    end
end

-- Their traces would only take the room of the script's.
for _, each in ipairs { take, restore_table, restore_function } do jit.off(each, true) end

-- Returns the function that goes back to now.
return function()
    local contents, metatables, upvalues = take()
    return function()
        for object, copy in next, contents do restore_table(object, copy, metatables[object]) end
        for object, copy in next, upvalues do restore_function(object, copy) end
    end
end
