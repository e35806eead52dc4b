-- Loads a shared library of the system by the first of its names that works, or returns nil.
local host = ...

return function(names)
    for _, name in ipairs(names) do
        local loaded, library = pcall(host.ffi.load, name)
        if loaded then return library end
    end
end
