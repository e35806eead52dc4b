-- `ngx.timer`. Timers run between requests, when the recording's clock has reached them.
local host = ...
local checks = host.import "sandbox/checks"
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local scheduler = host.import "nginx/api/scheduler"
local time = host.time

-- The first is nginx's lua_max_pending_timers. The second bounds the work of a gap in a recording.
local MOST_PENDING, MOST_RUNS_BETWEEN_REQUESTS = 1024, 2000

local timers = {}
-- An entry has either a `callback` that is yet to start, or a `job` that sleeps.
local queue = {}
local pending, running = 0, 0

local function schedule(timer)
    pending = pending + 1
    scheduler.enqueue(queue, timer)
end

local function starter(name, repeats)
    return function(...)
        local delay, callback =
            errors.check_count(2, math.huge, "expecting at least 2 arguments but got %d", ...)
        delay = math.floor(errors.check_number(delay, 1, name) * 1000) / 1000
        if repeats and delay == 0 then checks.fail "delay cannot be zero" end
        if type(callback) ~= "function" then checks.refuse(2, name, "Lua function expected") end
        if pending >= MOST_PENDING then return nil, "too many pending timers" end
        state.note "The script's timers run between requests; their cost is not in the figures."
        delay = delay > 0 and delay or 0
        schedule {
            due = time.now + delay, period = repeats and math.max(delay, 0.001),
            callback = callback, count = select("#", ...) - 2, select(3, ...),
        }
        return 1
    end
end

local function run(timer)
    local job = timer.job or scheduler.new_job()
    state.job = job
    if timer.job then
        scheduler.continue(job)
    else
        pending, running = pending - 1, running + 1
        if timer.period then
            timer.due = time.now + timer.period
            schedule(timer)
        end
        scheduler.start(job, timer.callback, false, unpack(timer, 1, timer.count))
    end
    local due = scheduler.next_due(job)
    if due then return scheduler.enqueue(queue, { due = due, job = job }) end
    running = running - 1
    local failure = scheduler.close(job)
    -- Only the position: the rest of the message may hold traffic.
    if failure then
        host.python.warn("A timer failed at " .. string.match(failure, "^(.-): ") .. ".")
    end
end

function timers.any_due(now) return queue[1] ~= nil and queue[1].due <= now end

-- Runs the timers that are due by now, each at its own time.
function timers.catch_up()
    local now = time.now
    state.phase = "timer"
    for _ = 1, MOST_RUNS_BETWEEN_REQUESTS do
        if not timers.any_due(now) then break end
        local timer = table.remove(queue, 1)
        time.now = timer.due
        run(timer)
    end
    for _, timer in ipairs(queue) do timer.due = math.max(timer.due, now) end
    time.now = now
end

function timers.install(ngx)
    ngx.timer = { at = starter("at", false), every = starter("every", true) }
    function ngx.timer.pending_count() return pending end
    function ngx.timer.running_count() return running end
end

return timers
