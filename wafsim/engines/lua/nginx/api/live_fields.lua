-- The fields of `ngx` that are worked out at each use: `status`, `ctx` and their like.
local host = ...
local checks = host.import "sandbox/checks"
local state = host.import "nginx/api/state"
local response, scheduler = host.import "nginx/api/response", host.import "nginx/api/scheduler"

local getters, setters = {}, { status = response.set_status }

function getters.status() return response.current().status end
function getters.headers_sent() return response.current().is_sent == true end

function getters.is_subrequest()
    state.current()
    return false
end

function getters.ctx()
    scheduler.check_running()
    local job = state.job
    job.ctx = job.ctx or {}
    return job.ctx
end

function setters.ctx(ctx)
    if type(ctx) ~= "table" then
        checks.fail("ctx should be a table while getting a " .. type(ctx))
    end
    scheduler.check_running()
    state.job.ctx = ctx
end

local function get(_, name)
    local getter = getters[name]
    if getter then return getter() end
    return nil
end

local function set(ngx, name, value)
    if setters[name] then return setters[name](value) end
    rawset(ngx, name, value)
end

return function(ngx) setmetatable(ngx, { __index = get, __newindex = set }) end
