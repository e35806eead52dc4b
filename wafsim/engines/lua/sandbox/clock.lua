-- Nanoseconds that leave out the time spent in Python. `clock.wall` leaves out nothing.
local host = ...
local ffi = host.ffi

local clock = { wall = host.python_clock }
local ROUNDS, CALLS = 9, 50
local SYSTEM_CLOCKS = { Linux = { wall = 1, thread = 3 }, OSX = { wall = 8, thread = 16 } }

local function system_clock(id)
    local gettime, time = ffi.C.wafsim_gettime, ffi.new "struct { long seconds, ns; }"
    gettime(id, time)
    -- Counted from now, so that a double holds each nanosecond.
    local origin = tonumber(time.seconds)
    return function()
        gettime(id, time)
        return (tonumber(time.seconds) - origin) * 1e9 + tonumber(time.ns)
    end
end

local ids = ffi and SYSTEM_CLOCKS[ffi.os]
if ids then
    ffi.cdef 'int wafsim_gettime(int, void *) asm("clock_gettime");'
    clock.wall, clock.thread = system_clock(ids.wall), system_clock(ids.thread)
end

local wall = clock.wall
-- In a cell of C memory where there is one, so that rehearsals do not take it for a script's state.
local left_out = ffi and ffi.new "double[1]" or { [0] = 0 }

clock.left_out = left_out

function clock.now() return wall() - left_out[0] end

clock.pause = wall

-- `counted` is the part of the pause that is a server's work all the same.
function clock.resume(paused, counted) left_out[0] = left_out[0] + wall() - paused - counted end

-- What a call to Python adds beyond its pause: without, and with, a counted body.
clock.crossing_ns = ffi and ffi.new "double[2]" or { [0] = 0, 0 }

-- The time of one call of `step`: the median of some rounds.
function clock.typical_ns(step)
    local times = {}
    for round = 1, ROUNDS do
        local start = clock.now()
        for _ = 1, CALLS do step() end
        times[round] = (clock.now() - start) / CALLS
    end
    table.sort(times)
    return times[math.ceil(ROUNDS / 2)]
end

-- Takes two functions of Python that do nothing, one of each kind.
function clock.calibrate(idle, idle_counted)
    local crossing = clock.crossing_ns
    crossing[0], crossing[1] = 0, 0
    crossing[0], crossing[1] = clock.typical_ns(idle), clock.typical_ns(idle_counted)
end

return clock
