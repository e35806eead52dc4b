-- Builds `ngx`, and runs a script for one request as the access phase does.
--
-- `prepare` does what nginx has done before Lua starts, and `answer` what it does afterwards.
local host = ...

local function api(name) return host.import("nginx/api/" .. name) end
local errors, state, header_list = api "errors", api "state", api "header_list"
local body, response = api "body", api "response"
local scheduler, timers = api "scheduler", api "timers"

local ngx = { req = {}, shared = api("shared").dictionaries }
host.globals.ngx = ngx
host.modules.ngx = function() return ngx end
api("constants").install(ngx)
for _, name in ipairs { "re", "codecs", "libraries" } do
    host.import("nginx/" .. name .. "/install")(ngx)
end
for _, name in ipairs { "body", "response", "scheduler", "time", "timers", "worker" } do
    api(name).install(ngx)
end
for _, name in ipairs {
    "body_socket", "live_fields", "log", "missing", "request_headers", "request_line",
    "response_headers", "tables", "variables",
} do
    api(name)(ngx)
end

local handler = { timers_due = timers.any_due, run_timers = timers.catch_up }
local serial = 0

function handler.initialize(chunk)
    state.phase = "init"
    local thread = coroutine.create(chunk)
    local ok, cause = coroutine.resume(thread)
    if ok and coroutine.status(thread) == "dead" then return nil end
    return errors.describe(ok and "attempt to yield across C-call boundary" or cause, thread, chunk)
end

-- The arguments after `fields`, which has names and values in turn, are those of `RequestView`.
function handler.prepare(now, fields, method, target, uri, args, protocol, version, line, head,
                         host_name, sent_body, is_chunked, is_secure, client, packed_client,
                         client_port, server, server_port)
    local headers = header_list.new()
    for place = 1, #fields, 2 do header_list.add(headers, fields[place], fields[place + 1]) end
    host.time.now, serial = now, serial + 1
    state.request = {
        method = method, target = target, uri = uri, args = args, protocol = protocol,
        version = version, line = line, head = head, host = host_name, headers = headers,
        sent_body = sent_body, is_chunked = is_chunked, is_secure = is_secure, client = client,
        packed_client = packed_client, client_port = client_port, server = server,
        server_port = server_port, started = state.milliseconds(), serial = serial,
    }
    state.phase, state.response, state.job = "access", response.new(), scheduler.new_job()
    state.read, state.logged = {}, {}
end

function handler.run(chunk)
    local job = state.job
    scheduler.start(job, chunk)
    while scheduler.next_due(job) do scheduler.continue(job) end
end

local function parts_read()
    local parts = {}
    for part in pairs(state.read) do parts[#parts + 1] = part end
    return table.concat(parts, "\n")
end

-- Only a list that has something in it is returned, since each table costs Python a wrapper.
function handler.answer()
    local job, answer = state.job, state.response
    local status = response.conclude(job)
    body.warn_if_unread(state.request)
    local headers = status and answer.headers.names[1] and answer.headers or {}
    return status, answer.is_sent and table.concat(answer) or "", headers.names, headers.values,
        scheduler.close(job), parts_read(), state.logged[1] and state.logged,
        job.has_exited and answer.diverted_to or nil
end

return handler
