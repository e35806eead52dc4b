-- The request's body. `request.body_state` is nil until it is "read" or "discarded".
local host = ...
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local body_file, header_list = host.import "nginx/api/body_file", host.import "nginx/api/header_list"
local decode = host.import("nginx/codecs/arguments").decode
local current, raise, check_count = state.current, errors.raise, errors.check_count

local DEFAULT_BUFFER, DEFAULT_LIMIT = 8192, 100
local NO_ARGUMENTS, ONE_ARGUMENT = "expecting 0 arguments but seen %d", "expecting 1 arguments but seen %d"
local UNSEEN_BY_DEFAULT = "The script read bodies that nginx, with its default "
    .. "client_body_buffer_size of 8k, puts in a file, where get_body_data and get_post_args do not "
    .. "see them. --lua-body-buffer gives production's size."

local body, req = {}, {}
local buffer_size

-- nginx stretches its buffer by a quarter for a body whose length it knows.
local function overflows(request, size)
    if request.is_chunked then return #request.body > size end
    return #request.body >= size + math.floor(size / 4)
end

function req.read_body(...)
    check_count(0, 0, NO_ARGUMENTS, ...)
    local request = current()
    if request.body_state then return end
    request.body_state, request.body = "read", request.sent_body
    request.is_body_in_file = buffer_size and overflows(request, buffer_size)
    request.would_be_in_file = not buffer_size and overflows(request, DEFAULT_BUFFER)
end

function req.discard_body(...)
    check_count(0, 0, NO_ARGUMENTS, ...)
    local request = current()
    -- nginx forgets that it discarded a body that had arrived in full.
    if not request.body_state then request.sent_body = "" end
end

-- The body, if it was read, is in memory and is not empty.
function body.in_memory(request)
    state.read.body = true
    if request.would_be_in_file then state.note(UNSEEN_BY_DEFAULT) end
    if request.is_body_in_file or request.body == "" then return nil end
    return request.body
end

function body.file_name(request) return request.is_body_in_file and body_file.NAME or nil end

function req.get_body_data(...)
    check_count(0, 0, NO_ARGUMENTS, ...)
    return state.copied(body.in_memory(current()))
end

function req.get_body_file(...)
    check_count(0, 0, NO_ARGUMENTS, ...)
    return body.file_name(current "body")
end

function req.get_post_args(...)
    local limit = check_count(0, 1, "expecting 0 or 1 arguments but seen %d", ...)
    limit = select("#", ...) == 0 and DEFAULT_LIMIT or errors.check_integer(limit, 1, "get_post_args")
    local request = current "body"
    if not request.body_state then
        raise "no request body found; maybe you should turn on lua_need_request_body?"
    end
    if request.is_body_in_file then return nil, "request body in temp file not supported" end
    return decode(body.in_memory(request) or "", math.max(limit, 0))
end

local function replaceable()
    local request = current()
    if not request.body_state then raise "request body not read yet" end
    return request
end

local function replace(request, text, is_in_file)
    request.body, request.is_body_in_file, request.would_be_in_file = text, is_in_file, false
end

local function announce_length(request)
    header_list.replace(request.headers, "Content-Length", tostring(#request.body))
end

function req.set_body_data(...)
    local text = errors.check_string(check_count(1, 1, ONE_ARGUMENT, ...), 1, "set_body_data")
    local request = replaceable()
    replace(request, text, false)
    announce_length(request)
end

function req.init_body(...)
    local size = check_count(0, 1, "expecting 0 or 1 argument but seen %d", ...)
    local request = replaceable()
    size = select("#", ...) == 1 and errors.check_integer(size, 1, "init_body") or buffer_size
    if size and size < 0 then raise("bad size argument: " .. size) end
    replace(request, "", false)
    request.new_body = { room = size or math.huge }
end

local function new_body() return current().new_body or raise "request_body not initialized" end

function req.append_body(...)
    local text = errors.check_string(check_count(1, 1, ONE_ARGUMENT, ...), 1, "append_body")
    local pieces = new_body()
    pieces[#pieces + 1] = text
end

function req.finish_body(...)
    check_count(0, 0, "expecting 0 argument but seen %d", ...)
    local pieces = new_body()
    local text = table.concat(pieces)
    replace(state.request, text, #text > pieces.room)
    announce_length(state.request)
end

function body.set_buffer_size(size) buffer_size = size end

function body.install(ngx)
    for name, member in pairs(req) do ngx.req[name] = member end
    body_file.install(host.globals.io)
end

return body
