-- Describes all that a script holds beyond the baseline, by the name of the global, module or
-- file-level local that holds it. Equal states have equal descriptions, in any VM.
local host = ...
local baseline = host.import("modsecurity/baseline").tables
local next, type, getinfo = next, type, debug.getinfo

if jit then jit.off(true, true) end

local function brief(value)
    local kind = type(value)
    if kind == "string" then return '"' .. value end
    if kind == "function" then return kind .. getinfo(value, "S").linedefined end
    return (kind == "number" or kind == "boolean") and tostring(value) or kind
end

local function add(roots, name, value)
    roots[name] = roots[name] or {}
    roots[name][#roots[name] + 1] = { value }
end

local function add_upvalues(roots, closure)
    if not string.find(getinfo(closure, "S").source, "^@") then return end
    for number = 1, math.huge do
        local name, value = debug.getupvalue(closure, number)
        if not name then return end
        if name ~= "_ENV" then add(roots, name, value) end
    end
end

-- Flat, so that neither depth nor the order of `next` matters.
local function describe(start, lines, seen, later_roots)
    local pending = {}
    local function reach(value)
        local kind = type(value)
        if (kind == "table" or kind == "function") and not (seen[value] or baseline[value]) then
            seen[value] = true
            if kind == "table" then pending[#pending + 1] = value end
            if kind == "function" then add_upvalues(later_roots, value) end
        end
        return brief(value)
    end
    lines[#lines + 1] = reach(start)
    while #pending > 0 do
        local current = table.remove(pending)
        reach(debug.getmetatable(current))
        for key, member in next, current do
            lines[#lines + 1] = reach(key) .. "=" .. reach(member)
        end
    end
end

local function sorted_names(roots)
    local names = {}
    for name in next, roots do names[#names + 1] = name end
    table.sort(names)
    return names
end

-- Also returns the number of entries, which is what a survey costs.
return function()
    local roots, seen, descriptions, size = {}, {}, {}, 0
    for current, members in next, baseline do
        for key, value in next, current do
            if members[key] ~= value then
                add(roots, type(key) == "string" and key or "?", value)
            end
        end
    end
    while next(roots) do
        local later_roots = {}
        for _, name in ipairs(sorted_names(roots)) do
            local lines = { descriptions[name] }
            for _, held in ipairs(roots[name]) do describe(held[1], lines, seen, later_roots) end
            table.sort(lines)
            descriptions[name], size = table.concat(lines, "\n"), size + #lines
        end
        roots = later_roots
    end
    return descriptions, size
end
