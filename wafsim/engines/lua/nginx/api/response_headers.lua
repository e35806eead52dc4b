-- `ngx.header`, `ngx.resp`, and the module `ngx.resp`.
local host = ...
local checks = host.import "sandbox/checks"
local state = host.import "nginx/api/state"
local header_list, response = host.import "nginx/api/header_list", host.import "nginx/api/response"
local dashed, lower = header_list.dashed, string.lower

-- nginx has one slot for each of these.
local SINGLE = header_list.set_of [[
    server date content-encoding location refresh last-modified content-range accept-ranges
    www-authenticate expires e-tag etag content-length content-type
]]

local function get(_, name)
    local values = header_list.all(response.current().headers, lower(dashed(tostring(name))))
    return values[2] and values or values[1]
end

local function set(_, name, value, adds)
    local answer = response.current()
    if answer.is_sent then return end
    name = dashed(tostring(name))
    local key = lower(name)
    if key == "content-length" and value ~= nil and type(value) ~= "table" then
        if string.find(tostring(value), "%D") then checks.fail "failed to set header" end
    end
    if key == "content-type" then name, answer.has_own_type = "Content-Type", true end
    header_list.assign(answer.headers, name, value, adds, SINGLE)
end

local function add_header(name, value)
    if value == nil then checks.fail "invalid header value" end
    if type(value) ~= "table" or #value > 0 then set(nil, name, value, true) end
end

local function keeps_alive(request)
    local asked = lower(header_list.first(request.headers, "connection") or "")
    if string.find(asked, "close", 1, true) then return false end
    return request.version > 1 or string.find(asked, "keep-alive", 1, true) ~= nil
end

local function get_headers(limit, is_raw)
    limit = limit == nil and header_list.DEFAULT_LIMIT or checks.integer(limit, 1, "get_headers")
    local answer, request, list = response.current(), state.request, header_list.new()
    local own = answer.headers
    local content_type = header_list.first(own, "content-type")
    if content_type then header_list.add(list, "content-type", content_type) end
    header_list.add(list, "connection", keeps_alive(request) and "keep-alive" or "close")
    local is_chunked = answer.is_sent and request.version == 1.1 and not answer.has_no_body
        and not header_list.first(own, "content-length")
    if is_chunked then header_list.add(list, "transfer-encoding", "chunked") end
    -- The limit never cuts into those three, nor the first of the rest.
    if limit > 0 then limit = math.max(limit, #list.names + 1) end
    for place, name in ipairs(own.names) do
        if name ~= "Content-Type" then header_list.add(list, name, own.values[place]) end
    end
    return header_list.as_table(list, limit, is_raw)
end

return function(ngx)
    ngx.header = setmetatable({}, { __index = get, __newindex = set })
    ngx.resp = { get_headers = get_headers }
    host.modules["ngx.resp"] = function() return { add_header = add_header } end
end
