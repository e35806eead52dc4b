-- The modules that come with OpenResty and that firewalls require.
local host = ...
local function library(name) return host.import("nginx/libraries/" .. name) end
local lock, lrucache = library "lock", library "lrucache"

local CORE_VERSION = "0.1.25"
-- These only replace parts of `ngx` with faster ones, and are always in force.
local CORE_PARTS = {
    "", ".base64", ".coroutine", ".ctx", ".exit", ".hash", ".misc", ".ndk", ".param", ".phase",
    ".regex", ".request", ".response", ".shdict", ".socket", ".time", ".uri", ".utils", ".var",
    ".worker",
}

return function(ngx)
    local modules = host.modules
    library "cjson"(ngx.null)
    library "resty_string"()
    library "unreachable"()
    for name, each in pairs(library "tables") do
        modules["table." .. name] = function() return each end
    end
    for _, part in ipairs(CORE_PARTS) do
        modules["resty.core" .. part] = function() return { version = CORE_VERSION } end
    end
    modules["resty.core.base"] = function()
        return { version = CORE_VERSION, new_tab = table.new, clear_tab = table.clear }
    end
    modules.md5 = library "md5"
    modules["resty.lock"] = function() return lock(ngx) end
    modules["resty.lrucache"], modules["resty.lrucache.pureffi"] = lrucache, lrucache
end
