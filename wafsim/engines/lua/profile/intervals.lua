-- Charges the time between two readings of the clock to an account: a line, a pattern, or a step
-- of either. What is done between `stop` and `start` is charged to none.
local host = ...
local clock = host.import "sandbox/clock"
local wall, thread, left_out = clock.wall, clock.thread, clock.left_out
local max, min = math.max, math.min

local LONG_NS = 15000

local state = {
    since = 0, read_at = 0, request = 0, touched = {}, compiling = 0, trace_began = 0,
    wall = 0, thread = 0,
}
host.unrestored[state] = true

local intervals = { state = state }

function intervals.account(owner, step, is_line)
    return {
        owner = owner, step = step, is_line = is_line or false, request = -1,
        ns = 0, readings = 0, calls = 0, size = 0, total_ns = 0, total_calls = 0, total_size = 0,
    }
end

-- How long the system has taken the processor away since this was last asked.
local function paused_ns()
    if not thread then return 0 end
    local cpu, real = thread(), wall()
    local paused = real - state.wall - (cpu - state.thread)
    state.wall, state.thread = real, cpu
    return max(paused, 0)
end

local function touch(account)
    if account.request == state.request then return end
    account.request, account.ns, account.readings = state.request, 0, 0
    account.calls, account.size = 0, 0
    state.touched[#state.touched + 1] = account
end
intervals.touch = touch

function intervals.start()
    local real = wall()
    -- A pause between two intervals must not be taken out of the next long one.
    if real - state.read_at > LONG_NS then
        paused_ns()
        real = wall()
    end
    state.read_at, state.since, state.compiling = real, real - left_out[0], 0
end

function intervals.stop(account)
    local real = wall()
    local spent = max(real - left_out[0] - state.since - state.compiling, 0)
    if real - state.read_at > LONG_NS then spent = spent - min(paused_ns(), spent) end
    state.read_at = real
    touch(account)
    account.ns, account.readings = account.ns + spent, account.readings + 1
    return spent
end

function intervals.begin_request()
    state.request = state.request + 1
    table.clear(state.touched)
    paused_ns()
end

-- Marks give the compiler more to do than the script alone does.
jit.attach(function(event)
    if event ~= "start" then
        state.compiling = state.compiling + wall() - max(state.trace_began, state.read_at)
    end
    state.trace_began = wall()
end, "trace")

return intervals
