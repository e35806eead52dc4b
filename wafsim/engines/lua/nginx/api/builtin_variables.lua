-- nginx's own variables, each as a function of the request.
local host = ...
local state, time = host.import "nginx/api/state", host.import "nginx/api/time"
local body, worker = host.import "nginx/api/body", host.import "nginx/api/worker"
local header_list = host.import "nginx/api/header_list"
local first, constant = header_list.first, worker.constant

local GUESSED = "The script read $%s, which nginx.conf decides; it was %s."
local variables = {}

local function field(name, part)
    return function(request)
        state.read[part] = true
        return request[name]
    end
end

local function header(request, key, part)
    state.read[part] = true
    return first(request.headers, key)
end

local function joined_headers(key, separator)
    local part = "header:" .. key
    return function(request)
        state.read[part] = true
        local headers, joined = request.headers, nil
        for place = 1, #headers.lowered do
            if headers.lowered[place] == key then
                if joined then return table.concat(header_list.all(headers, key), separator) end
                joined = headers.values[place]
            end
        end
        return joined
    end
end

-- nginx.conf decides these, and nil would break scripts that work on any server.
local function guessed(name, guess, getter)
    local note = string.format(GUESSED, name, guess)
    variables[name] = function(request)
        state.note(note)
        return getter(request)
    end
end

variables.uri, variables.request_uri = field("uri", "uri"), field("target", "uri")
variables.args, variables.request = field("args", "uri"), field("line", "uri")
variables.document_uri, variables.query_string = variables.uri, variables.args
variables.request_method = field("method", "method")
variables.server_protocol = field("protocol", "version")
variables.remote_addr = field("client", "client")
variables.remote_port = field("client_port", "client")
variables.binary_remote_addr = field("packed_client", "client")
variables.realip_remote_addr = variables.remote_addr
variables.realip_remote_port = variables.remote_port
variables.http_cookie = joined_headers("cookie", "; ")
variables.http_x_forwarded_for = joined_headers("x-forwarded-for", ", ")
variables.request_body, variables.request_body_file = body.in_memory, body.file_name
variables.time_iso8601 = time.formatter "%Y-%m-%dT%H:%M:%S+00:00"
variables.time_local = time.formatter "%d/%b/%Y:%H:%M:%S +0000"

function variables.is_args(request) return (variables.args(request) or "") ~= "" and "?" or "" end
function variables.server_addr(request) return request.server end
function variables.server_port(request) return request.server_port end
function variables.scheme(request) return request.is_secure and "https" or "http" end
function variables.https(request) return request.is_secure and "on" or "" end
function variables.http2(request) return request.version == 2 and "h2" or "" end
function variables.connection(request) return tostring(request.serial) end
function variables.status() return string.format("%03d", state.response.status) end
function variables.msec() return string.format("%.3f", time.milliseconds() / 1000) end

function variables.content_type(request)
    return header(request, "content-type", "header:content-type")
end

function variables.host(request)
    state.read["header:host"] = true
    return request.host or ""
end

function variables.content_length(request)
    return header(request, "content-length", "header:content-length")
        or request.is_chunked and request.body and tostring(#request.body) or nil
end

function variables.request_length(request)
    state.read.headers = true
    return tostring(#request.head + (request.is_body_read and #request.sent_body or 0))
end

function variables.request_time(request)
    return string.format("%.3f", (state.milliseconds() - request.started) / 1000)
end
variables.connection_time = variables.request_time

-- It looks random, and is the same in every replay.
function variables.request_id(request)
    local words, word = {}, bit.tobit(request.started % 2 ^ 32 + request.serial * 40503)
    for place = 1, 4 do
        for _ = 1, 4 do
            word = bit.tobit(word + 0x9e3779b9)
            word = bit.bxor(word, bit.lshift(word, 13))
            word = bit.bxor(word, bit.rshift(word, 17))
        end
        words[place] = bit.tohex(word)
    end
    return table.concat(words)
end

-- nginx does not let Lua see this one.
variables.proxy_add_x_forwarded_for = constant(nil)

guessed("server_name", "the request's host", variables.host)
local ROOT = worker.PREFIX .. "html"
guessed("document_root", ROOT, constant(ROOT))
guessed("realpath_root", ROOT, constant(ROOT))
guessed("request_filename", "under " .. ROOT, function(request)
    return ROOT .. variables.uri(request)
end)

for name, value in pairs {
    nginx_version = worker.VERSION, pid = tostring(worker.PID), hostname = "localhost", pipe = ".",
    connection_requests = "1", request_completion = "", bytes_sent = "0", body_bytes_sent = "0",
    limit_rate = "0",
} do
    variables[name] = constant(value)
end

return function(ngx)
    local decode_base64 = ngx.decode_base64
    function variables.remote_user(request)
        local credentials = header(request, "authorization", "header:authorization") or ""
        local encoded = string.match(credentials, "^[Bb][Aa][Ss][Ii][Cc] +(.+)")
        return string.match(encoded and decode_base64(encoded) or "", "^([^:]+):")
    end
    return variables
end
