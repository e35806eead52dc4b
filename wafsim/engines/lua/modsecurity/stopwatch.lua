-- A script's time: the sandbox's clock, less what crossing to Python leaves in it, plus what a
-- server's C code would have taken instead.
local host = ...
local clock = host.import "sandbox/clock"

local stopwatch = {}
local added, crossing, reading = 0, 0, 0

function stopwatch.now()
    added = added - reading
    return clock.now() + added
end

local function charged(ns, ...)
    added = added + ns - crossing
    return ...
end

-- One of the functions of `api.py`.
function stopwatch.priced(name)
    local call = host.python[name]
    return function(...) return charged(call(...)) end
end

-- Runs wafsim's own work in the middle of a script's.
function stopwatch.aside(work)
    local paused = clock.pause()
    local result = work()
    clock.resume(paused, 0)
    return result
end

crossing, reading = clock.typical_ns(stopwatch.priced "nothing"), clock.typical_ns(clock.now)

return stopwatch
