-- The judge's observer: which patterns match, from where the script answers, and when to stop it.
local host = ...
local ffi = host.ffi
local calls = host.import "profile/calls"
local wall = host.import("sandbox/clock").wall

local MARKS_BETWEEN_CHECKS = 1000
local DEEPEST_FRAME = 50
local BEATS_CELL = 2
local GARBLE = "_"

local state = {
    site = 0, countdown = 0, deadline = 0, request = 0, tests = 0, matched = {}, suppressed = {},
}
host.unrestored[state] = true
local heartbeat = { cells = ffi.new "int64_t[3]", name = ffi.new "char[512]" }
host.unrestored[heartbeat] = true

local watch = {}
local rule_at = calls.rule_finder(function(number, id) return { number = number, id = id } end)

local function check_time()
    heartbeat.cells[BEATS_CELL] = heartbeat.cells[BEATS_CELL] + 1
    if state.late_site or wall() > state.deadline then
        -- Raised again at each mark, so that no pcall keeps the script going.
        state.late_site = state.late_site or state.site
        error("out of time", 0)
    end
    state.countdown = MARKS_BETWEEN_CHECKS
end

function watch.mark(site, ...)
    state.site, state.countdown = site, state.countdown - 1
    if state.countdown < 0 then check_time() end
    return ...
end

local function begin(name, pattern)
    local rule = rule_at(state.site, name, pattern)
    state.callee = name
    -- Nothing can stop a slow match but the end of this process.
    ffi.copy(heartbeat.name, rule.id)
    return rule
end

local function record(rule, subject, is_match, from, to)
    heartbeat.name[0] = 0
    state.last, state.last_matched, state.tests = rule, is_match, state.tests + 1
    if not is_match then return end
    if rule.request ~= state.request then
        rule.request = state.request
        state.matched[#state.matched + 1] = rule
    end
    rule.subject, rule.from, rule.to = subject, from, to
end

local function tested(rule, subject, ...)
    local first, second = ...
    record(rule, subject, first ~= nil, first, second)
    return ...
end

local function replaced(rule, subject, ...)
    local result, count = ...
    record(rule, subject, result ~= nil and count > 0)
    return ...
end

local function nothing() return nil end

-- The results of a match, with other text in the place of what it found.
local function garbled(first, ...)
    if type(first) == "table" then
        for key, value in pairs(first) do first[key] = value and GARBLE end
    end
    if select("#", ...) == 0 then return type(first) == "string" and GARBLE or first end
    return type(first) == "string" and GARBLE or first, garbled(...)
end

local function found_by(rule, ...)
    if state.garbled == rule.number and ... then return garbled(...) end
    return ...
end

function watch.test(real, name)
    return function(subject, pattern, ...)
        local rule = begin(name, pattern)
        if state.suppressed[rule.number] then return tested(rule, subject, nil) end
        return tested(rule, subject, found_by(rule, real(subject, pattern, ...)))
    end
end

function watch.replace(real, name)
    return function(subject, pattern, ...)
        local rule = begin(name, pattern)
        if state.suppressed[rule.number] then return replaced(rule, subject, subject, 0) end
        return replaced(rule, subject, found_by(rule, real(subject, pattern, ...)))
    end
end

function watch.iterate(real, name)
    return function(subject, pattern, ...)
        local rule = begin(name, pattern)
        local step, cause = real(subject, pattern, ...)
        heartbeat.name[0] = 0
        if not step then return step, cause end
        if state.suppressed[rule.number] then step = nothing end
        return function()
            ffi.copy(heartbeat.name, rule.id)
            return tested(rule, subject, found_by(rule, step()))
        end
    end
end

local function script_frames()
    local frames = {}
    for level = 3, DEEPEST_FRAME do
        local info = debug.getinfo(level, "Sl")
        if not info then break end
        if string.byte(info.source) == 64 then
            frames[#frames + 1] = info.currentline .. info.source
        end
    end
    return table.concat(frames, "\0")
end

function watch.step(real, name, step)
    return function(...)
        state.callee = name
        if step == "answer" and not state.frames then
            state.frames, state.answer_site = script_frames(), state.site
            state.decisive, state.decisive_matched = state.last, state.last_matched
            state.matched_before_answer = #state.matched
        end
        return real(...)
    end
end

function watch.use_heartbeat(cells, name)
    heartbeat.cells, heartbeat.name = ffi.cast("int64_t *", cells), ffi.cast("char *", name)
end

-- `garbled_rule` gives other text, and the rules that follow it do not match.
function watch.begin(seconds, garbled_rule, ...)
    state.garbled = garbled_rule
    state.deadline, state.countdown = wall() + seconds * 1e9, 0
    state.request, state.matched, state.suppressed = state.request + 1, {}, {}
    state.late_site, state.frames, state.last, state.decisive = nil, nil, nil, nil
    state.answer_site, state.matched_before_answer, state.tests = nil, nil, 0
    for _, number in ipairs { ... } do state.suppressed[number] = true end
end

function watch.findings()
    heartbeat.name[0] = 0
    local numbers = {}
    for index, rule in ipairs(state.matched) do numbers[index] = rule.number end
    return table.concat(numbers, " "), state.matched_before_answer or #numbers, state.frames,
        state.answer_site or state.site, state.decisive and state.decisive.number,
        state.decisive_matched, state.late_site, state.callee, state.tests
end

-- The value that the `index`th of the matched rules last matched, and where, if it says.
function watch.hit(index)
    local rule = state.matched[index]
    local has_span = type(rule.from) == "number" and type(rule.to) == "number"
    return tostring(rule.subject), has_span and rule.from or nil, has_span and rule.to or nil
end

calls.observe(watch)
return watch
