-- `io` for scripts. Reading is real, so that it costs what it does on a server; writing is not.
local host = ...
local python = host.python

local MOST_NAMES_KEPT = 1000
local MOST_OPEN_FILES, OPENS_BETWEEN_COUNTS = 100, 20
local library = { type = io.type }

local sink = {}
for _, name in ipairs { "close", "flush", "setvbuf" } do sink[name] = function() return true end end
function sink.write(self) return self end
function sink.read() return nil end
function sink.seek() return 0 end
function sink.lines() return sink.read end
local SINK = { __index = sink }

local function new_sink() return setmetatable({}, SINK) end

local real_paths, names_kept = {}, 0
local function real_path(name)
    local path = real_paths[name] or python.find_data(name)
    if not path then
        python.complain(name)
    elseif not real_paths[name] and names_kept < MOST_NAMES_KEPT then
        real_paths[name], names_kept = path, names_kept + 1
    end
    return path
end

local function discarded()
    python.note "The script's writes to files were discarded; their cost is not in the figures."
    return new_sink()
end

local function checked(name, caller)
    if type(name) == "string" or type(name) == "number" then return tostring(name) end
    error("bad argument #1 to '" .. caller .. "' (string expected, got " .. type(name) .. ")", 3)
end

-- The process has only so many handles, and wafsim needs some.
local handles, opened = setmetatable({}, { __mode = "k" }), 0
host.unrestored[handles] = true

local function has_room()
    local count = 0
    for handle in pairs(handles) do
        if io.type(handle) == "file" then count = count + 1 else handles[handle] = nil end
    end
    return count < MOST_OPEN_FILES
end

local function open_to_read(name)
    local path = real_path(name)
    if not path then return nil, name .. ": No such file or directory", 2 end
    if opened % OPENS_BETWEEN_COUNTS == 0 and not has_room() then
        collectgarbage()
        if not has_room() then return nil, name .. ": Too many open files", 24 end
    end
    local file, cause, code = io.open(path, "rb")
    if not file then return nil, cause, code end
    handles[file], opened = true, opened + 1
    return file
end

-- A file that can be read, and takes writes without changing.
local function for_update(file, ...)
    if not file then return file, ... end
    local both = discarded()
    for _, method in ipairs { "read", "lines", "seek", "close" } do
        both[method] = function(_, ...) return file[method](file, ...) end
    end
    return both
end

function library.open(name, mode)
    name, mode = checked(name, "open"), mode or "r"
    local kind, is_update = string.sub(mode, 1, 1), string.find(mode, "+", 1, true)
    if kind == "r" and not is_update then return open_to_read(name) end
    if kind == "r" or kind == "a" and is_update and python.find_data(name) then
        return for_update(open_to_read(name))
    end
    return discarded()
end

local input
function library.lines(name, ...)
    if name == nil then return input:lines(...) end
    local file, cause = open_to_read(checked(name, "lines"))
    local step = (file or error(cause, 2)):lines(...)
    local function closing(first, ...)
        if first == nil then file:close() end
        return first, ...
    end
    return function() return closing(step()) end
end

function library.input(file)
    if file ~= nil then input = type(file) == "string" and assert(library.open(file)) or file end
    return input
end

function library.type(file) return getmetatable(file) == SINK and "file" or io.type(file) end
function library.read(...) return input:read(...) end
function library.close(file) return file == nil or file:close() end
function library.write() return library.stdout end
function library.output() return library.stdout end
library.flush, library.tmpfile = sink.flush, discarded
library.stdin, library.stdout, library.stderr = new_sink(), new_sink(), new_sink()
input = library.stdin

function library.popen()
    python.warn "The script called io.popen, which failed: wafsim runs no program."
    return nil, "programs are out of reach", 1
end

return library
