-- The functions of `ngx.req` that read and change headers, and the module `ngx.req`.
local host = ...
local checks = host.import "sandbox/checks"
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local header_list = host.import "nginx/api/header_list"
local current, fail = state.current, checks.fail

-- nginx has one slot for each of these.
local SINGLE = header_list.set_of [[
    host connection if-modified-since if-unmodified-since if-match if-none-match user-agent referer
    content-length content-type range if-range transfer-encoding expect upgrade accept-encoding via
    authorization keep-alive x-real-ip depth destination overwrite date
]]

local function get_headers(limit, is_raw)
    local request = current "headers"
    limit = limit and errors.c_integer(limit, 2, "get_headers") or -1
    if limit < 0 then limit = header_list.DEFAULT_LIMIT end
    return header_list.as_table(request.headers, limit, is_raw)
end

local function raw_header(without_request_line)
    local request = current "headers"
    if request.version >= 2 then fail "http2 requests not supported yet" end
    if without_request_line then return string.sub(request.head, #request.line + 3) end
    state.read.uri = true
    return state.gathered(request.head)
end

local function assign(name, value, adds)
    local request = current()
    if name == nil then fail "bad 'name' argument: string expected, got nil" end
    name = tostring(name)
    local key = string.lower(name)
    if value ~= nil and value ~= "" and type(value) ~= "table" then
        local is_bad = key == "content-length" and not string.find(tostring(value), "^%d+$")
            or key == "host" and not host.python.host_name(tostring(value))
        if is_bad then fail "failed to set header" end
    end
    header_list.assign(request.headers, name, value, adds, SINGLE)
    -- Only these can have underscores in their names.
    request.has_own_headers = true
    if key == "host" then
        request.host = host.python.host_name(header_list.first(request.headers, key) or "")
    end
end

local function add_header(name, value)
    if value == nil then fail "bad 'value' argument: string or table expected, got nil" end
    if type(value) == "table" and #value == 0 then
        fail "bad 'value' argument: non-empty table expected"
    end
    assign(name, value, true)
end

return function(ngx)
    ngx.req.get_headers, ngx.req.raw_header = get_headers, raw_header
    function ngx.req.set_header(name, value) assign(name, value) end
    function ngx.req.clear_header(name) assign(tostring(name), nil) end
    host.modules["ngx.req"] = function() return { add_header = add_header } end
end
