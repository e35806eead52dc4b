-- Takes from the scripts' globals all that reaches beyond the VM, and puts stand-ins in its place.
local host = ...
local globals = host.globals

local KEPT_OF_JIT = {
    "arch", "flush", "off", "on", "opt", "os", "status", "version", "version_num",
}
local HIDDEN_OF_DEBUG = {
    "debug", "getfenv", "gethook", "getlocal", "getmetatable", "getregistry", "getupvalue",
    "getuservalue", "setfenv", "sethook", "setlocal", "setmetatable", "setupvalue", "setuservalue",
    "upvalueid", "upvaluejoin",
}

local function confined_debug()
    local library = { traceback = debug.traceback }
    for _, name in ipairs(HIDDEN_OF_DEBUG) do library[name] = host.missing("debug." .. name) end
    function library.getinfo(where, what)
        if type(where) == "thread" then return nil end
        local info = debug.getinfo(tonumber(where) and where + 1 or where, what or "nSlu")
        if info then info.func = nil end
        return info
    end
    return library
end

-- wafsim's own functions have the untouched libraries as their environment.
local function hide_own_environment()
    local function function_at(where)
        if type(where) == "function" or tonumber(where) == 0 then return where end
        local info = debug.getinfo((tonumber(where) or 1) + 2, "f")
        return info and info.func or error("invalid level", 3)
    end
    function globals.getfenv(where)
        local environment = getfenv(function_at(where))
        return environment == host.pristine and globals or environment
    end
    function globals.setfenv(where, environment)
        local target = function_at(where)
        if getfenv(target) == host.pristine then
            error("'setfenv' cannot change environment of given object", 2)
        end
        return setfenv(target, environment)
    end
end

return function(roots, allow_ffi)
    globals.python = nil
    globals.print = function() end
    globals.warn = globals.warn and globals.print
    globals.debug = confined_debug()
    globals.io = host.import "sandbox/io"
    globals.os = host.import "sandbox/os"
    if jit then
        globals.jit = {}
        for _, name in ipairs(KEPT_OF_JIT) do globals.jit[name] = jit[name] end
    end
    if setfenv then hide_own_environment() end
    host.import "sandbox/loading"(roots, allow_ffi)
end
