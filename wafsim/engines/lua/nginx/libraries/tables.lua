-- The functions that OpenResty's LuaJIT adds as the modules `table.*`.
local host = ...
local checks = host.import "sandbox/checks"
local next, type = next, type

local function checked(values, name)
    if type(values) ~= "table" then checks.expected("table", values, 1, name) end
    return values
end

local tables = {}

function tables.isempty(values) return next(checked(values, "isempty")) == nil end

function tables.nkeys(values)
    local count = 0
    for _ in next, checked(values, "nkeys") do count = count + 1 end
    return count
end

function tables.clone(values)
    local copy = table.new(#checked(values, "clone"), 0)
    for key, value in next, values do copy[key] = value end
    return copy
end

function tables.isarray(values)
    for key in next, checked(values, "isarray") do
        if type(key) ~= "number" or bit.tobit(key) ~= key then return false end
    end
    return true
end

return tables
