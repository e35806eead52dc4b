-- Charges the time between two readings of the clock to an account: a line, a pattern, or a step
-- of either. What is done between `stop` and `start` is charged to none.
local host = ...
local clock = host.import "sandbox/clock"
local now, wall, thread, max, min = clock.now, clock.wall, clock.thread, math.max, math.min

local LONG_NS = 15000
local MOST_COMPILING_NS = 500000

local state = {
    since = 0, request = 0, touched = {}, compiling = 0, next_compiling = 0, wall = 0, thread = 0,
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

function intervals.start() state.since = now() end

function intervals.stop(account)
    -- No branch on `compiling`: it would be taken whenever a trace is recorded, and never after.
    local spent = max(now() - state.since - state.compiling, 0)
    state.compiling = state.next_compiling
    if spent > LONG_NS then spent = spent - min(paused_ns(), spent) end
    touch(account)
    account.ns, account.readings = account.ns + spent, account.readings + 1
    return spent
end

function intervals.begin_request()
    state.request, state.touched, state.compiling = state.request + 1, {}, state.next_compiling
    paused_ns()
end

-- Marks give the compiler more to do than the script alone does.
jit.attach(function(event)
    state.next_compiling = event == "start" and MOST_COMPILING_NS or 0
    state.compiling = MOST_COMPILING_NS
end, "trace")

return intervals
