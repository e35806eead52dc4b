-- The script's answer: `ngx.status`, output, and the ways to end a request.
local host = ...
local checks = host.import "sandbox/checks"
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local header_list, uris = host.import "nginx/api/header_list", host.import "nginx/api/uris"
local scheduler, null = host.import "nginx/api/scheduler", host.import("nginx/api/constants").null
local current, fail, check_count = state.current, checks.fail, errors.check_count

local OK, ERROR, AGAIN, DONE = 0, -1, -2, -4
local CLOSED = 444
-- With these, nginx closes the connection and sends nothing more.
local CLOSING = { [ERROR] = CLOSED, [408] = 408, [444] = 444, [499] = 499 }
local BAD_REQUESTS = { [494] = true, [495] = true, [496] = true, [497] = true }
local REDIRECTS = { [301] = true, [302] = true, [303] = true, [307] = true, [308] = true }
-- nginx holds back less than its postpone_output, and its own headers take some of that.
local HELD_BACK_BYTES = 1460 - 150
-- nginx sends output on, so it does not count towards a script's memory.
local MOST_BYTES_KEPT = 16 * 2 ^ 20

local response, api = {}, {}

function response.new() return { status = 0, headers = header_list.new(), size = 0 } end

function response.current()
    current()
    return state.response
end

local function send_headers(answer)
    if answer.status == 0 then answer.status = 200 end
    if answer.is_sent or answer.is_buffering then return end
    if not answer.has_own_type and answer.status ~= 304 then
        header_list.replace(answer.headers, "Content-Type", "text/plain")
    end
    answer.is_sent = true
    if state.request.method == "HEAD" or answer.status == 204 or answer.status == 304 then
        answer.has_no_body, answer.is_flushed = true, true
    end
end

-- For HTTP/1.0 the module holds everything back, in order to send a Content-Length.
local function start_body(answer)
    answer.is_buffering = not answer.is_sent and state.request.version < 1.1
        and state.request.method ~= "HEAD"
        and not header_list.first(answer.headers, "content-length")
    send_headers(answer)
    answer.has_ended = answer.has_no_body
end

local function end_body(answer)
    answer.is_buffering = false
    send_headers(answer)
    answer.has_ended, answer.is_flushed = true, true
end

local function flatten(pieces, value, number, name, is_nested)
    local kind = type(value)
    if kind == "table" then
        local last = 0
        for key in next, value do
            if type(key) ~= "number" or key < 1 or key % 1 ~= 0 then
                checks.refuse(number, name, "non-array table found")
            end
            last = math.max(last, key)
        end
        for place = 1, last do flatten(pieces, rawget(value, place), number, name, true) end
    elseif kind == "string" or kind == "number" or kind == "boolean" or kind == "nil" then
        pieces[#pieces + 1] = value == 0 and "0" or tostring(value)
    elseif value == null then
        pieces[#pieces + 1] = "null"
    else
        checks.refuse(number, name, is_nested and "bad data type " .. kind .. " found"
            or "string, number, boolean, nil, ngx.null, or array table expected, but got " .. kind)
    end
end

local function obstacle(answer)
    return answer.has_no_body and "header only" or answer.has_ended and "seen eof"
end

local function write(name, ending, ...)
    local answer = response.current()
    if obstacle(answer) then return nil, obstacle(answer) end
    local values, pieces = { ... }, {}
    for number = 1, select("#", ...) do flatten(pieces, values[number], number, name) end
    local text = table.concat(pieces) .. ending
    if text == "" then
        send_headers(answer)
        return 1
    end
    start_body(answer)
    if answer.has_no_body then return 1 end
    if answer.size < MOST_BYTES_KEPT then answer[#answer + 1] = text end
    answer.size = answer.size + #text
    if answer.is_sent and answer.size >= HELD_BACK_BYTES then answer.is_flushed = true end
    return 1
end

function api.say(...) return write("say", "\n", ...) end
function api.print(...) return write("print", "", ...) end

function api.send_headers()
    send_headers(response.current())
    return 1
end

function api.flush(...)
    local waits = check_count(0, 1, "attempt to pass %d arguments, but accepted 0 or 1", ...)
    if select("#", ...) == 1 then errors.check_type(waits, "boolean", 1, "flush") end
    local answer = response.current()
    local cause = obstacle(answer) or answer.is_buffering and "buffering"
        or not (answer.is_sent and (answer.size > 0 or waits)) and "nothing to flush"
    if cause then return nil, cause end
    answer.is_flushed = true
    return 1
end

function api.eof(...)
    check_count(0, 0, "no argument is expected", ...)
    local answer = response.current()
    if answer.has_ended then return nil, "seen eof" end
    end_body(answer)
    return 1
end

function api.exit(code)
    scheduler.check_running()
    code = errors.c_integer(code, 2, "exit")
    if code == AGAIN or code == DONE then
        fail "bad argument to 'ngx.exit': does not accept NGX_AGAIN or NGX_DONE"
    end
    state.response.exit_code = code
    return scheduler.exit()
end

function api.redirect(...)
    local uri, status = check_count(1, 2, "expecting one or two arguments", ...)
    uri = checks.text(uri, 1, "redirect")
    status = select("#", ...) == 1 and 302 or checks.integer(status, 2, "redirect")
    if not REDIRECTS[status] then
        fail("only ngx.HTTP_MOVED_TEMPORARILY, ngx.HTTP_MOVED_PERMANENTLY, "
            .. "ngx.HTTP_PERMANENT_REDIRECT, ngx.HTTP_SEE_OTHER, and ngx.HTTP_TEMPORARY_REDIRECT "
            .. "are allowed")
    end
    local answer = response.current()
    if answer.is_sent then fail "attempt to call ngx.redirect after sending out the headers" end
    uris.check_safe(uri, 'redirect uri "%s"')
    header_list.add(answer.headers, "Location", uri)
    answer.status, answer.exit_code = status, status
    return scheduler.exit()
end

function api.exec(...)
    local uri, arguments = check_count(1, 2, "expecting one or two arguments, but got %d", ...)
    uri = checks.text(uri, 1, "exec")
    if uri == "" then fail "The uri argument is empty" end
    local answer = response.current()
    local path = host.import("nginx/codecs/uri").unescape(string.match(uri, "^[^?]*"))
    local climbs = string.find("/" .. path .. "/", "/../", 1, true)
    if path == "" or climbs or string.find(path, "%z") then fail "unsafe uri" end
    if arguments ~= nil then uris.query(arguments, 2, "exec") end
    if answer.is_sent then fail "attempt to call ngx.exec after sending out response headers" end
    answer.exit_code, answer.diverted_to = OK, uri
    return scheduler.exit()
end

function response.set_status(status)
    local answer = response.current()
    status = errors.c_integer(tonumber(status), 2, "status")
    if not answer.is_sent then answer.status = status end
end

-- The status that the client gets for a job that is done; nil if the request goes on.
function response.conclude(job)
    local answer = state.response
    local code = job.has_exited and answer.exit_code or OK
    if job.failed_thread then code = answer.is_sent and ERROR or 500 end
    -- After output, nginx never finishes the answer for a 204.
    if code == 204 and answer.is_sent then code = ERROR end
    if CLOSING[code] then return answer.is_flushed and answer.status or CLOSING[code] end
    if answer.is_buffering and job.has_exited and not answer.diverted_to then end_body(answer) end
    if answer.is_sent then return answer.status end
    if code <= OK then return nil end
    if code < 200 then return CLOSED end
    if code < 300 and code ~= 204 and answer.status ~= 0 then return answer.status end
    return BAD_REQUESTS[code] and 400 or code
end

function response.install(ngx)
    for name, member in pairs(api) do ngx[name] = member end
end

return response
