-- The request's body. `sent_body` becomes `body` when a script reads it, unless none was announced.
local host = ...
local checks = host.import "sandbox/checks"
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local header_list = host.import "nginx/api/header_list"
local decode = host.import("nginx/codecs/arguments").decode
local current, fail, check_count = state.current, checks.fail, errors.check_count

local HEADER_BUFFER, DEFAULT_BUFFER, DEFAULT_LIMIT = 1024, 8192, 100
local FILE_NAME = "/var/lib/nginx/body/0000000001"
local NO_ARGUMENTS = "expecting 0 arguments but seen %d"
local ONE_ARGUMENT = "expecting 1 arguments but seen %d"
local UNSEEN_BY_DEFAULT = "The script read bodies that nginx, with its default "
    .. "client_body_buffer_size of 8k, puts in a file, where get_body_data and get_post_args do "
    .. "not see them. --lua-body-buffer gives production's size."
local NEVER_READ = "The script asked for the body and got none, since it never called "
    .. "ngx.req.read_body. If nginx.conf has lua_need_request_body on, add that call to the script."

local body, req = {}, {}
local buffer_size

-- nginx stretches its buffer by a quarter for a body whose length it knows.
local function overflows(request, size)
    if request.is_chunked then return #request.body > size end
    return #request.body >= size + math.floor(size / 4)
end

local function has_body(request)
    return request.sent_body ~= "" or request.is_chunked
        or header_list.first(request.headers, "content-length") ~= nil
end

function req.read_body(...)
    check_count(0, 0, NO_ARGUMENTS, ...)
    local request = current()
    if request.is_body_read then return end
    request.is_body_read = true
    if not has_body(request) then return end
    request.body = request.sent_body
    request.is_body_in_file = buffer_size and overflows(request, buffer_size)
    request.would_be_in_file = not buffer_size and overflows(request, DEFAULT_BUFFER)
end

function req.discard_body(...)
    check_count(0, 0, NO_ARGUMENTS, ...)
    local request = current()
    -- nginx forgets that it discarded a body that had arrived in full.
    if request.is_body_read then return end
    request.sent_body, request.is_body_read = "", request.is_chunked
end

-- The body, if it was read and is in memory.
function body.in_memory(request)
    state.read.body = true
    request.was_body_wanted = true
    if request.would_be_in_file then state.note(UNSEEN_BY_DEFAULT) end
    return not request.is_body_in_file and request.body or nil
end

function body.file_name(request)
    state.read.body = true
    return request.is_body_in_file and FILE_NAME or nil
end

local function contents(request)
    local text = body.in_memory(request)
    if not text or text == "" then return nil end
    return #text < HEADER_BUFFER and state.copied(text) or state.gathered(text)
end

function req.get_body_data(...)
    check_count(0, 0, NO_ARGUMENTS, ...)
    return contents(current())
end

function req.get_body_file(...)
    check_count(0, 0, NO_ARGUMENTS, ...)
    return body.file_name(current())
end

function req.get_post_args(...)
    local limit = check_count(0, 1, "expecting 0 or 1 arguments but seen %d", ...)
    limit = select("#", ...) == 0 and DEFAULT_LIMIT or checks.integer(limit, 1, "get_post_args")
    local request = current "body"
    if not request.is_body_read then
        fail "no request body found; maybe you should turn on lua_need_request_body?"
    end
    if request.is_body_in_file then return nil, "request body in temp file not supported" end
    return decode(contents(request) or "", math.max(limit, 0))
end

local function replaceable()
    local request = current()
    if not request.is_body_read then fail "request body not read yet" end
    return request
end

local function replace(request, text, is_in_file)
    request.body, request.is_body_in_file, request.would_be_in_file = text, is_in_file, false
end

local function announce_length(request)
    header_list.replace(request.headers, "Content-Length", tostring(#(request.body or "")))
end

function req.set_body_data(...)
    local text = checks.text(check_count(1, 1, ONE_ARGUMENT, ...), 1, "set_body_data")
    local request = replaceable()
    replace(request, text ~= "" and text or nil, false)
    announce_length(request)
end

function req.init_body(...)
    local size = check_count(0, 1, "expecting 0 or 1 argument but seen %d", ...)
    local request = replaceable()
    size = select("#", ...) == 1 and checks.integer(size, 1, "init_body") or buffer_size
    if size and size < 0 then fail("bad size argument: " .. size) end
    replace(request, "", false)
    request.new_body = { room = size or math.huge }
end

local function new_body() return current().new_body or fail "request_body not initialized" end

function req.append_body(...)
    local text = checks.text(check_count(1, 1, ONE_ARGUMENT, ...), 1, "append_body")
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

function body.warn_if_unread(request)
    if request.was_body_wanted and not request.is_body_read and request.sent_body ~= "" then
        host.python.warn(NEVER_READ)
    end
end

function body.set_buffer_size(size) buffer_size = size end

local function file_content(name)
    return name == FILE_NAME and state.request.is_body_in_file and state.request.body or nil
end

function body.install(ngx)
    for name, member in pairs(req) do ngx.req[name] = member end
    host.import "sandbox/memory_files"(file_content)
end

return body
