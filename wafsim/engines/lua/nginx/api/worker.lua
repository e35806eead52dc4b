-- What a script can learn of the server: one worker of the nginx that wafsim is tested against.
local host = ...
local state = host.import "nginx/api/state"

local worker = { PID = 1000, VERSION = "1.22.1", PREFIX = "/usr/share/nginx/" }

function worker.constant(value)
    return function() return value end
end
local constant = worker.constant

function worker.install(ngx)
    ngx.config = {
        subsystem = "http", debug = false, nginx_version = 1022001, ngx_lua_version = 10023,
        prefix = constant(worker.PREFIX), nginx_configure = constant " --with-pcre-jit",
    }
    ngx.worker = {
        count = constant(1), id = constant(0), pid = constant(worker.PID),
        exiting = constant(false),
    }
    function ngx.worker.pids()
        if state.phase == "init" then return nil, "API disabled in the current context" end
        return { worker.PID }
    end
    function ngx.get_phase() return state.phase end
    -- What nginx says unless lua_check_client_abort is on. No recorded client aborts.
    function ngx.on_abort()
        state.current()
        return nil, "lua_check_client_abort is off"
    end
end

return worker
