-- What OpenResty has and wafsim lacks. A call to any of it is an error that names it.
local host = ...
local fail = host.import("sandbox/checks").fail

local NO_NETWORK, NO_LOCATIONS = "a replay opens no socket", "a replay has no nginx.conf"
local FUNCTIONS = {
    ["socket.tcp"] = NO_NETWORK, ["socket.udp"] = NO_NETWORK, ["socket.stream"] = NO_NETWORK,
    ["socket.connect"] = NO_NETWORK,
    ["location.capture"] = NO_LOCATIONS, ["location.capture_multi"] = NO_LOCATIONS,
    ["req.set_body_file"] = false, run_worker_thread = false, get_raw_phase = false,
    _phase_ctx = false,
}

local function missing_ndk(_, name) return host.missing("ndk.set_var." .. tostring(name)) end

local function only_in_filters() fail "API disabled in the current context" end

return function(ngx)
    ngx.socket, ngx.location = {}, {}
    for path, reason in pairs(FUNCTIONS) do
        local parent, name = string.match(path, "^(.+)%.(.+)$")
        local owner = parent and ngx[parent] or ngx
        owner[name or path] = host.missing("ngx." .. path, reason)
    end
    for _, name in ipairs { "thread.exdata", "thread.exdata2" } do
        host.modules[name] = host.missing
    end
    ngx.arg = setmetatable({}, { __index = only_in_filters, __newindex = only_in_filters })
    host.globals.ndk = { set_var = setmetatable({}, { __index = missing_ndk }) }
end
