-- The members of `table` that OpenResty's own build of LuaJIT adds.
local host = ...

return function()
    local library = host.globals.table
    library.unpack = library.unpack or unpack
    library.pack = library.pack or function(...) return { n = select("#", ...), ... } end
    for name, member in pairs(host.import "nginx/libraries/tables") do library[name] = member end
end
