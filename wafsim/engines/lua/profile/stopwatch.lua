-- The meter's observer: it reads the clock whenever the script changes line or calls a function.
local host = ...
local calls, intervals = host.import "profile/calls", host.import "profile/intervals"
local start, stop, account_of = intervals.start, intervals.stop, intervals.account

-- After this many changes of line in one request, only some are timed.
local TIMED_CHANGES, STRIDE = 200000, 101
local OUTSIDE = -1
local WARM_UP = {
    other = { "a%20b" }, ["ngx.re.sub"] = { "text", "x", "", "jo" },
    ["ngx.re.find"] = { "text", "x", "jo" }, ["string.find"] = { "text", "%d" },
}
WARM_UP["ngx.re.gsub"], WARM_UP["ngx.re.match"] = WARM_UP["ngx.re.sub"], WARM_UP["ngx.re.find"]
WARM_UP["string.match"] = WARM_UP["string.find"]

local state = {
    -- `at` is the site that is being charged, or false within a call.
    site = OUTSIDE, at = false, changes = 0, lines = {}, warmed = {},
    -- The transformations that led to `output`, and what each took.
    chain = {}, chain_ns = {}, chain_size = {}, chain_length = 0,
}
host.unrestored[state] = true

local stopwatch = {}
local idle = account_of(OUTSIDE, "operator")

local function line_at(site)
    local line = state.lines[site]
    if not line then
        line = account_of(site, "operator", true)
        state.lines[site] = line
    end
    return line
end

local function step_of(parent, step)
    parent.steps = parent.steps or {}
    parent.steps[step] = parent.steps[step] or account_of(parent.owner, step)
    return parent.steps[step]
end

local rule_at = calls.rule_finder(function(number, _, site)
    local rule = account_of(number, "operator")
    rule.line, rule.share_of_line = line_at(site), account_of(number, "targets")
    return rule
end)

local function go_to(site)
    state.site, state.at, state.account = site, site, line_at(site)
    start()
end

local function change_line(site)
    state.changes = state.changes + 1
    if state.changes > TIMED_CHANGES and state.at and state.changes % STRIDE ~= 0 then
        state.site, state.at = site, site
        return
    end
    stop(state.account)
    go_to(site)
end

function stopwatch.mark(site, ...)
    if state.at ~= site then change_line(site) end
    return ...
end

local function enter(account, subject)
    intervals.touch(account)
    account.calls = account.calls + 1
    account.size = account.size + (type(subject) == "string" and #subject or 0)
    state.at, state.account = false, account
    start()
end

local function leave(account, site, ...)
    stop(account)
    go_to(site)
    return ...
end

-- A value that is transformed in a pattern's own call is transformed for that pattern.
local function take_over_chain(rule, site)
    for link = 1, state.chain_length do
        local from = state.chain[link]
        if from.owner == site then
            local to = step_of(rule, from.step)
            intervals.touch(to)
            local ns, size = state.chain_ns[link], state.chain_size[link]
            from.ns, from.size, from.calls = from.ns - ns, from.size - size, from.calls - 1
            to.ns, to.size, to.calls = to.ns + ns, to.size + size, to.calls + 1
            from.readings, to.readings = from.readings - 1, to.readings + 1
        end
    end
end

-- Else the pattern that a request tries first would pay for bringing this code into the caches.
local function warm(real, name)
    if state.warmed[name] == intervals.state.request then return end
    state.warmed[name] = intervals.state.request
    for _ = 1, 2 do pcall(real, unpack(WARM_UP[name] or WARM_UP.other)) end
end

local function pattern_account(real, name, subject, pattern)
    stop(state.account)
    warm(real, name)
    local rule = rule_at(state.site, name, pattern)
    if state.chain_length > 0 then
        if rawequal(subject, state.output) then take_over_chain(rule, state.site) end
        state.chain_length = 0
    end
    return rule, state.site
end

function stopwatch.test(real, name)
    return function(subject, pattern, ...)
        local rule, site = pattern_account(real, name, subject, pattern)
        enter(rule, subject)
        return leave(rule, site, real(subject, pattern, ...))
    end
end

local function resume(account, ...)
    stop(state.account)
    state.at, state.account = false, account
    start()
    return ...
end

function stopwatch.replace(real, name)
    return function(subject, pattern, replacement, ...)
        local rule, site = pattern_account(real, name, subject, pattern)
        if type(replacement) == "function" then
            local callback = replacement
            replacement = function(...) return resume(rule, callback(...)) end
        end
        enter(rule, subject)
        return leave(rule, site, real(subject, pattern, replacement, ...))
    end
end

function stopwatch.iterate(real, name)
    return function(subject, pattern, ...)
        local rule, site = pattern_account(real, name, subject, pattern)
        enter(rule, subject)
        local step, cause = leave(rule, site, real(subject, pattern, ...))
        if not step then return step, cause end
        return function()
            local caller = state.site
            resume(rule)
            return leave(rule, caller, step())
        end
    end
end

local function leave_transformation(account, site, input, ...)
    local ns = stop(account)
    local link = rawequal(input, state.output) and state.chain_length % 8 + 1 or 1
    state.chain[link], state.chain_ns[link] = account, ns
    state.chain_size[link] = type(input) == "string" and #input or 0
    state.chain_length, state.output = link, ...
    go_to(site)
    return ...
end

function stopwatch.step(real, name, step)
    local transforms = step == "transformation"
    step = transforms and name or step == "answer" and "actions" or step
    return function(...)
        stop(state.account)
        if transforms then warm(real, name) end
        local site, input = state.site, ...
        local account = step_of(line_at(site), step)
        enter(account, input)
        if transforms then return leave_transformation(account, site, input, real(...)) end
        return leave(account, site, real(...))
    end
end

-- Returns the accounts that `run` touched, which hold until anything else runs.
function stopwatch.time(run, ...)
    intervals.begin_request()
    state.changes, state.chain_length = 0, 0
    go_to(OUTSIDE)
    run(...)
    stop(state.account)
    -- Timers run between requests.
    state.at, state.account = false, idle
    return intervals.state.touched
end

-- What a reading of the clock adds to an interval, in ns.
function stopwatch.calibrate()
    local ROUNDS, READINGS = 9, 400
    local costs, account = {}, account_of(OUTSIDE, "operator")
    for round = 1, ROUNDS do
        intervals.begin_request()
        for _ = 1, READINGS do
            start()
            stop(account)
        end
        costs[round] = account.ns / READINGS
    end
    table.sort(costs)
    return costs[(ROUNDS + 1) / 2]
end

state.account = idle
calls.observe(stopwatch)
return stopwatch
