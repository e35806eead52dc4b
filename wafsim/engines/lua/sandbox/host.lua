-- Boots a VM, in any Lua from 5.1 on, and returns `host`, which wafsim's own modules get as `...`.
--
-- Those modules see copies of the untouched libraries as their globals. A method call on a string
-- would still go through the scripts' `string`, so they write `string.sub(s)`, never `s:sub()`.
local own_source, python_clock = ...

local globals = _G
local pristine = { unpack = unpack or table.unpack }
for name, value in pairs(globals) do
    pristine[name] = value
    if type(value) == "table" and value ~= globals then
        pristine[name] = {}
        for key, member in pairs(value) do pristine[name][key] = member end
    end
end
pristine._G, pristine.python = nil, nil

local assert, error, setfenv, load, loadstring = assert, error, setfenv, load, loadstring
local byte, type, tostring = string.byte, type, tostring

-- LuaJIT lets `__tostring` return anything, and a fake length would lead FFI code out of bounds.
function pristine.tostring(value)
    local text = tostring(value)
    return type(text) == "string" and text or error("'__tostring' must return a string", 2)
end

local host = {
    globals = globals,
    pristine = pristine,
    -- Functions of Python, by the names given to `Vm.expose`.
    python = {},
    -- Modules that scripts can require, each as a function that returns it.
    modules = {},
    -- The recording's clock, in seconds since the epoch.
    time = { now = 0 },
    -- Caches and scratch space, which a checkpoint neither walks nor restores.
    unrestored = setmetatable({}, { __mode = "k" }),
    python_clock = python_clock,
}

if jit then
    host.ffi = require "ffi"
    pristine.table.new, pristine.table.clear = require "table.new", require "table.clear"
    host.buffer = require "string.buffer"
end

-- Text only: crafted bytecode can reach all of the process's memory.
function host.compile(text, name, environment)
    if byte(text) == 27 then return nil, "compiled Lua is not loaded; use the source" end
    if not setfenv then
        local chunk, cause = load(text, name, "t", environment or globals)
        return chunk, cause
    end
    local chunk, cause
    if pristine.jit then
        chunk, cause = loadstring(text, name, "t")
    else
        chunk, cause = loadstring(text, name)
    end
    return chunk and setfenv(chunk, environment or globals), cause
end

local imported = {}
host.imported, host.unrestored[imported] = imported, true
function host.import(name)
    if imported[name] == nil then
        local chunk = assert(host.compile(own_source(name), "=[wafsim] " .. name, pristine))
        imported[name] = chunk(host) or true
    end
    return imported[name]
end

function host.expose(name, call)
    local clock = host.import "sandbox/clock"
    local pause, resume, crossing = clock.pause, clock.resume, clock.crossing_ns
    local function returned(paused, spent, ...)
        resume(paused, spent and spent - crossing[spent > 0 and 1 or 0] or 0)
        if not spent then error((...), 0) end
        return ...
    end
    host.python[name] = function(...) return returned(pause(), call(...)) end
end

-- Stands in for a function that wafsim lacks. The warning gets through a `pcall`.
function host.missing(name, reason)
    local message = name .. " is not available in wafsim" .. (reason and ": " .. reason or "")
    return function()
        host.python.warn(message .. ".")
        error(message, 2)
    end
end

if setfenv then
    for _, member in ipairs { "compile", "import", "expose", "missing" } do
        setfenv(host[member], pristine)
    end
    setfenv(pristine.tostring, pristine)
end

return host
