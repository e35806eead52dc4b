-- Reads PCRE's table of named groups into a list of `{ name, group }`.
local host = ...

return function(entries, count, entry_size)
    local names = {}
    for index = 1, count do
        local entry = entries + (index - 1) * entry_size
        names[index] = { name = host.ffi.string(entry + 2), group = entry[0] * 256 + entry[1] }
    end
    return names
end
