-- A script's time: the sandbox's clock, less what crossing to Python leaves in it, plus what a
-- server's C code would have taken instead.
local host = ...
local clock = host.import "sandbox/clock"

local ROUNDS, CALLS = 9, 50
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

local function typical_ns(step)
    local times = {}
    for round = 1, ROUNDS do
        local start = clock.now()
        for _ = 1, CALLS do step() end
        times[round] = (clock.now() - start) / CALLS
    end
    table.sort(times)
    return times[math.ceil(ROUNDS / 2)]
end

crossing, reading = typical_ns(stopwatch.priced "nothing"), typical_ns(clock.now)

return stopwatch
