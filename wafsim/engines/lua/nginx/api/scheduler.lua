-- Runs a job: a request's script or a timer's function, with the light threads that it spawns.
--
-- As in nginx, `ngx.exit` and `ngx.sleep` yield. `signal` says why, and takes the yield through
-- the script's own coroutines up to here. Waiting moves the recording's clock, and takes no time.
local host = ...
local checks = host.import "sandbox/checks"
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local create, resume = coroutine.create, coroutine.resume
local yield, status = coroutine.yield, coroutine.status
local fail, time = checks.fail, host.time

local EXIT, JOIN = "exit", "join"
-- EXIT, JOIN, or the time to wake at.
local signal
local job
local scheduler = {}

-- `queue` is in the order of `due`, and of arrival among equals.
function scheduler.enqueue(queue, entry)
    local place = #queue + 1
    while place > 1 and queue[place - 1].due > entry.due do place = place - 1 end
    table.insert(queue, place, entry)
end

-- `threads` has a record of each light thread that nobody has waited for or killed.
function scheduler.new_job() return { queue = {}, threads = {} } end

local function wake(thread, due) scheduler.enqueue(job.queue, { thread = thread, due = due }) end

local function finish(thread, ok, ...)
    local record = job.threads[thread]
    if record then
        record.results = { count = select("#", ...) + 1, ok, ... }
        local waiter = record.waiter
        if waiter and waiter.thread then
            wake(waiter.thread, time.now)
            waiter.thread = nil
        end
    elseif not ok then
        job.is_over, job.failed_thread, job.cause = true, thread, ...
    end
end

local function settle(thread, ...)
    local reason = signal
    signal = nil
    if status(thread) == "dead" then return finish(thread, ...) end
    if reason == EXIT then
        job.is_over, job.has_exited = true, true
    elseif reason ~= JOIN then
        wake(thread, reason or time.now)
    end
end

local function step(thread, ...)
    local outer = job.running
    job.running = thread
    settle(thread, resume(thread, ...))
    job.running = outer
end

function scheduler.start(new_job, entry, ...)
    job, new_job.entry = new_job, entry
    step(create(entry), ...)
end

-- When the job has more to do, or nil if it is done.
function scheduler.next_due(some_job)
    local waiting = not some_job.is_over and some_job.queue[1]
    return waiting and waiting.due or nil
end

function scheduler.continue(some_job)
    job = some_job
    local waiting = table.remove(job.queue, 1)
    time.now = math.max(time.now, waiting.due)
    step(waiting.thread)
end

-- Returns the error that ended a job, if one did, and lets go of all that its threads held.
function scheduler.close(ended)
    local thread, cause = ended.failed_thread, ended.cause
    ended.failed_thread, ended.cause, ended.ctx, ended.queue, ended.threads = nil, nil, nil, {}, {}
    return thread and errors.describe(cause, thread, ended.entry)
end

local function suspend(reason)
    signal = reason
    return yield()
end

function scheduler.exit() return suspend(EXIT) end

function scheduler.check_running()
    if state.phase == "init" then fail "no request found" end
end

local function sleep(...)
    local seconds = errors.check_count(1, 1, "attempt to pass %d arguments, but accepted 1", ...)
    scheduler.check_running()
    seconds = errors.check_number(seconds, 1, "sleep")
    if not (seconds > -0.001) then
        fail('invalid sleep duration "' .. math.ceil(seconds * 1000) .. '"')
    end
    if seconds > 0 then
        state.note "The script called ngx.sleep; the wait is not in the figures."
    end
    suspend(time.now + math.max(seconds, 0))
end

local light = {}

function light.spawn(entry, ...)
    scheduler.check_running()
    if type(entry) ~= "function" then checks.refuse(1, "spawn", "Lua function expected") end
    local thread = create(entry)
    job.threads[thread] = { parent = job.running }
    step(thread, ...)
    if job.is_over then scheduler.exit() end
    return thread
end

function light.wait(...)
    scheduler.check_running()
    local count, waiter = select("#", ...), { thread = job.running }
    if count == 0 then fail "at least one coroutine should be specified" end
    for place = 1, count do
        local thread = select(place, ...)
        if type(thread) ~= "thread" then checks.refuse(place, "wait", "lua thread expected") end
        local record = job.threads[thread]
        if not record then
            if place == count then
                waiter.thread = nil
                return nil, "already waited or killed"
            end
        elseif record.parent ~= job.running then
            fail "only the parent coroutine can wait on the thread"
        elseif record.results then
            job.threads[thread], waiter.thread = nil, nil
            return unpack(record.results, 1, record.results.count)
        else
            record.waiter = waiter
        end
    end
    suspend(JOIN)
    return light.wait(...)
end

function light.kill(thread)
    scheduler.check_running()
    if type(thread) ~= "thread" then checks.refuse(1, "kill", "lua thread expected") end
    local record = job.threads[thread]
    if not record then return nil, "already waited or killed" end
    if record.parent ~= job.running then return nil, "killer not parent" end
    job.threads[thread] = nil
    if record.results then return nil, "already terminated" end
    for place = #job.queue, 1, -1 do
        if job.queue[place].thread == thread then table.remove(job.queue, place) end
    end
    return 1
end

local function relayed(thread, ...)
    if signal == nil or status(thread) ~= "suspended" then return ... end
    yield()
    return relayed(thread, resume(thread))
end

local function resume_relaying(thread, ...) return relayed(thread, resume(thread, ...)) end

local function unwrapped(ok, ...)
    if not ok then error((...), 0) end
    return ...
end

local function wrap(entry)
    local thread = create(entry)
    return function(...) return unwrapped(resume_relaying(thread, ...)) end
end

function scheduler.install(ngx)
    ngx.sleep, ngx.thread = sleep, { spawn = light.spawn, kill = light.kill }
    function ngx.thread.wait(...) return light.wait(...) end
    host.globals.coroutine.resume, host.globals.coroutine.wrap = resume_relaying, wrap
end

return scheduler
