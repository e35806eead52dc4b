-- The functions of `ngx.req` for the method, the URI and its arguments.
local host = ...
local checks = host.import "sandbox/checks"
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local uris = host.import "nginx/api/uris"
local decode = host.import("nginx/codecs/arguments").decode
local current, fail, check_count = state.current, checks.fail, errors.check_count

local DEFAULT_LIMIT = 100
local KNOWN_VERSIONS = { [0.9] = true, [1.0] = true, [1.1] = true, [2.0] = true, [3.0] = true }
local METHOD_NAMES = {}
for place, name in ipairs(host.import("nginx/api/constants").METHODS) do
    METHOD_NAMES[2 ^ place] = name
end

local req = {}

function req.get_method() return current("method").method end

function req.set_method(method)
    local request = current()
    if type(method) ~= "number" then fail "bad method number" end
    request.method = METHOD_NAMES[method] or fail("unsupported HTTP method: " .. method)
end

function req.http_version()
    local version = current("version").version
    return KNOWN_VERSIONS[version] and version or nil
end

function req.start_time() return current("time").started / 1000 end
function req.is_internal() return current().is_internal == true end

-- In a query, unlike a body, an argument without a name does not count towards the limit.
local function limit_with_nameless(query, limit)
    local from, seen, named = 1, 0, 0
    while from and named < limit do
        local first = string.sub(query, from, from)
        if first ~= "&" and first ~= "=" then named = named + 1 end
        from = string.find(query, "&", from, true)
        from, seen = from and from + 1, seen + 1
    end
    return seen
end

function req.get_uri_args(limit, into)
    local query = current("uri").args or ""
    limit = limit and errors.c_integer(limit, 2, "get_uri_args") or -1
    if limit < 0 then limit = DEFAULT_LIMIT end
    local arguments, truncated = decode(query, limit)
    if truncated then
        local wider = limit_with_nameless(query, limit)
        if wider > limit then arguments = decode(query, wider) end
    end
    if into then
        table.clear(into)
        for name, value in pairs(arguments) do into[name] = value end
        arguments = into
    end
    if truncated then return arguments, truncated end
    return arguments
end

local function percent(character) return string.format("%%%02X", string.byte(character)) end

function req.set_uri_args(...)
    local given = check_count(1, 1, "expecting 1 argument but seen %d", ...)
    current().args = string.gsub(uris.query(given, 1, "set_uri_args"), "[%z\1-\32\127]", percent)
end

function req.set_uri(...)
    local uri, jumps, is_binary =
        check_count(1, 3, "expecting 1, 2 or 3 arguments but seen %d", ...)
    local request, count = current(), select("#", ...)
    uri = checks.text(uri, 1, "set_uri")
    if uri == "" then fail "attempt to use zero-length uri" end
    if count < 3 or not errors.check_type(is_binary, "boolean", 3, "set_uri") then
        uris.check_safe(uri, [[uri "%s" (maybe you want to set the 'binary' argument?)]])
    end
    if count > 1 and errors.check_type(jumps, "boolean", 2, "set_uri") then
        fail "API disabled in the context of access_by_lua*"
    end
    request.uri, request.is_internal = uri, true
end

return function(ngx)
    for name, member in pairs(req) do ngx.req[name] = member end
end
