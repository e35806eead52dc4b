-- The functions for tables that OpenResty's build of LuaJIT adds.
local host = ...
local check_type = host.import("nginx/api/errors").check_type

local extensions = {}

function extensions.isempty(value) return next(check_type(value, "table", 1, "isempty")) == nil end

function extensions.nkeys(value)
    local count = 0
    for _ in next, check_type(value, "table", 1, "nkeys") do count = count + 1 end
    return count
end

function extensions.isarray(value)
    for key in next, check_type(value, "table", 1, "isarray") do
        if type(key) ~= "number" or key % 1 ~= 0 then return false end
    end
    return true
end

function extensions.clone(value)
    local copy = table.new(#check_type(value, "table", 1, "clone"), 0)
    for key, member in next, value do copy[key] = member end
    return copy
end

return function()
    local library = host.globals.table
    library.unpack = library.unpack or unpack
    library.pack = library.pack or function(...) return { n = select("#", ...), ... } end
    for name, extension in pairs(extensions) do
        host.modules["table." .. name] = function()
            library[name] = extension
            return extension
        end
    end
end
