-- Calls one script as ModSecurity does, and times the parts of each call.
local host = ...
local globals = host.globals
local stopwatch = host.import "modsecurity/stopwatch"
local survey = host.import "modsecurity/survey"
local baseline = host.import "modsecurity/baseline"
local now = stopwatch.now

local DEEPEST_FRAME, MOST_COLLECTIONS = 20, 100

local calls = {}
local is_apache, chunk_name, bytecode, is_loaded
local loading_ns, is_loading = 0, false
local failure, failed_file, failed_line
-- What loading the script and its modules leaves behind, and which of them that includes yet.
local after_loading, surveyed = {}, {}

local function note_failure(message)
    failure, failed_file, failed_line = type(message) == "string" and message or "", nil, nil
    for level = 2, DEEPEST_FRAME do
        local frame = debug.getinfo(level, "Sl")
        if frame and string.find(frame.source, "^@") then
            failed_file, failed_line = string.sub(frame.source, 2), frame.currentline
            return
        end
    end
end

local function attempt(step)
    local succeeded, result = xpcall(step, note_failure)
    -- Lua calls no handler when memory runs out.
    if not succeeded and result ~= nil then failure = tostring(result) end
    return succeeded, result
end

-- Returns the function to call once the code is loaded.
local function begin_loading(name)
    if surveyed[name] then return function() end end
    local before = stopwatch.aside(survey)
    return function()
        surveyed[name] = true
        for root, description in next, stopwatch.aside(survey) do
            if before[root] ~= description then after_loading[root] = description end
        end
    end
end

-- A new VM compiles each module from its source again.
local function time_modules()
    local require, loaded = globals.require, globals.package.loaded
    function globals.require(name)
        if is_loading or name == nil or loaded[name] then return require(name) end
        local finish, start = begin_loading(name), now()
        is_loading = true
        local succeeded, module = pcall(require, name)
        is_loading, loading_ns = false, loading_ns + now() - start
        if not succeeded then error(module, 0) end
        finish()
        return module
    end
end

local function load_bytecode()
    if not setfenv then return load(bytecode, chunk_name, "b", globals) end
    return setfenv(loadstring(bytecode, chunk_name), globals)
end

-- Returns the time of the step, less that of the modules which it loaded, and its results.
local function timed(step)
    local loaded_before, start = loading_ns, now()
    local succeeded, result = attempt(step)
    return now() - start - (loading_ns - loaded_before), succeeded, result
end

local function load_script()
    local finish, start = begin_loading(chunk_name), now()
    local chunk = load_bytecode()
    loading_ns = now() - start
    local top_level_ns, succeeded = timed(chunk)
    finish()
    is_loaded = succeeded
    return top_level_ns
end

local function call_main(argument)
    local main = globals.main
    if main == nil then error(failure or "the script defines no function main", 0) end
    if argument then return (main(argument)) end
    return (main())
end

-- Compiles the script once, as a server does when it starts. Returns the time that this takes.
function calls.prepare(source, name, apache)
    is_apache, chunk_name = apache, name
    host.import "modsecurity/api"(apache)
    time_modules()
    baseline.record()
    local least = math.huge
    for _ = 1, 3 do
        local start = now()
        local chunk = assert(host.compile(source, name))
        least, bytecode = math.min(least, now() - start), string.dump(chunk)
    end
    return least
end

-- Frees all that the script holds. A finalizer can fail, and the collection then goes on.
function calls.clear()
    baseline.restore()
    is_loaded = false
    for _ = 1, MOST_COLLECTIONS do
        if pcall(collectgarbage) then return end
    end
end

-- Returns whether `main` ended well, the start of its text, the three times, and an error with
-- its file and line.
function calls.run(is_fresh, argument, time, seed)
    if is_fresh then baseline.restore() end
    host.time.now, loading_ns, is_loading = time, 0, false
    failure, failed_file, failed_line = nil, nil, nil
    math.randomseed(seed)
    local top_level_ns, main_ns, succeeded, result = 0, 0, false, nil
    if is_fresh or not is_loaded then top_level_ns = load_script() end
    -- ModSecurity 2 ignores an error before `main`.
    if is_loaded or (is_apache and rawget(globals, "main")) then
        main_ns, succeeded, result = timed(function() return call_main(argument) end)
    end
    local is_text = succeeded and (type(result) == "string" or type(result) == "number")
    local answer = is_text and string.sub(result, 1, 1) or nil
    return succeeded, answer, loading_ns, top_level_ns, main_ns, failure, failed_file, failed_line
end

-- The names that now hold something else than loading left in them, and the size of the state.
function calls.survivors()
    local descriptions, size = survey()
    local names = {}
    for _, side in ipairs { descriptions, after_loading } do
        for name in next, side do
            if descriptions[name] ~= after_loading[name] then names[name] = true end
        end
    end
    return names, size
end

return calls
