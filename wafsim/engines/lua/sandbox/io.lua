-- `io` for scripts. Reading is real, so that it costs what it does on a server; writing is not.
local host = ...
local python = host.python

local MOST_NAMES_KEPT = 1000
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

function library.open(name, mode)
    name = checked(name, "open")
    if mode and not string.find(mode, "^r") then return discarded() end
    local path = real_path(name)
    if not path then return nil, name .. ": No such file or directory", 2 end
    return io.open(path, "rb")
end

local input
function library.lines(name, ...)
    if name == nil then return input:lines(...) end
    name = checked(name, "lines")
    return io.lines(real_path(name) or error(name .. ": No such file or directory", 2), ...)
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
