-- The state of a VM in which no script has run. Going back to it stands in for a new VM, whose
-- sandbox would take far longer to set up than a server's.
local host = ...
local globals, next = host.globals, next
local getmetatable, setmetatable = debug.getmetatable, debug.setmetatable

if jit then jit.off(true, true) end

local baseline = { tables = {} }
local tables, metatables, sizes = baseline.tables, {}, {}
local has_tuned_collector = false
local set_input, stdin = globals.io.input, globals.io.stdin

local function record(value)
    if type(value) ~= "table" or tables[value] then return end
    local members = {}
    tables[value], metatables[value], sizes[value] = members, getmetatable(value), 0
    record(metatables[value])
    for key, member in next, value do
        members[key], sizes[value] = member, sizes[value] + 1
        record(member)
    end
end

function baseline.record()
    local collect = globals.collectgarbage
    function globals.collectgarbage(...)
        has_tuned_collector = true
        return collect(...)
    end
    record(globals)
    record(getmetatable "")
    record(getmetatable(io.stdin))
end

local function restore_collector()
    if has_tuned_collector then
        collectgarbage "restart"
        collectgarbage("setpause", 200)
        collectgarbage("setstepmul", 200)
        has_tuned_collector = false
    end
end

function baseline.restore()
    for current, members in next, tables do
        setmetatable(current, metatables[current])
        local missing = sizes[current]
        for key, value in next, current do
            local member = members[key]
            if member ~= value then current[key] = member end
            if member ~= nil then missing = missing - 1 end
        end
        if missing > 0 then
            for key, member in next, members do rawset(current, key, member) end
        end
    end
    set_input(stdin)
    restore_collector()
    if jit then
        jit.flush()
        jit.on()
    end
end

return baseline
