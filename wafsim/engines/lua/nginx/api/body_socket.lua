-- `ngx.req.socket`, over the recorded body, all of which has already arrived.
local host = ...
local checks = host.import "sandbox/checks"
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local fail, check_count, sub, find = checks.fail, errors.check_count, string.sub, string.find

-- lua_socket_buffer_size, which bounds what one read from the connection gives.
local BUFFER_BYTES = 4096
local socket = {}
local SOCKET = { __index = socket }
local raw_socket = host.missing("ngx.req.socket(true)", "a replay has no connection")

local function stream_of(self, name)
    errors.check_type(self, "table", 1, name)
    return state.current("body").stream
end

local function take(stream, last)
    local piece = sub(stream.text, stream.offset + 1, last)
    stream.offset = stream.offset + #piece
    return piece
end

local function closed(stream, partial)
    if stream.is_closed then return nil, "closed" end
    stream.is_closed = true
    return nil, "closed", partial or take(stream, -1)
end

local function receive_line(stream)
    local ending = find(stream.text, "\n", stream.offset + 1, true)
    local line = string.gsub(take(stream, ending or -1), "[\r\n]", "")
    if ending then return line end
    return closed(stream, line)
end

function socket.receive(...)
    local self, pattern =
        check_count(1, 2, "expecting 1 or 2 arguments (including the object), but got %d", ...)
    local stream, size = stream_of(self, "receive"), tonumber(pattern)
    if stream.is_closed then return closed(stream) end
    if size and size > -1 then
        local last = stream.offset + math.floor(math.max(size, 0))
        if last > #stream.text then return closed(stream) end
        return take(stream, last)
    end
    if pattern == "*a" then return take(stream, -1) end
    if pattern == "*l" or select("#", ...) == 1 then return receive_line(stream) end
    local is_named = type(pattern) == "string" and not size and not find(pattern, "^%*.$")
    checks.refuse(2, "receive", "bad pattern argument" .. (is_named and ": " .. pattern or ""))
end

function socket.receiveany(...)
    local self, most =
        check_count(2, 2, "expecting 2 arguments (including the object), but got %d", ...)
    local stream = stream_of(self, "receiveany")
    most = math.floor(tonumber(most) or 0)
    if most <= 0 then checks.refuse(2, "receiveany", "bad max argument") end
    if stream.is_closed or stream.offset == #stream.text then return closed(stream) end
    return take(stream, stream.offset + math.min(most, BUFFER_BYTES))
end

-- Where the text ends without the start of `pattern`, which nginx holds back and then loses.
local function end_before_half_match(stream, pattern)
    local text = stream.text
    for length = math.min(#pattern - 1, #text - stream.offset), 1, -1 do
        if sub(text, -length) == sub(pattern, 1, length) then return #text - length end
    end
    return #text
end

local function reader(stream, pattern, is_inclusive)
    -- `start` is kept between calls, so that reading in small pieces searches only once.
    local start, is_part_over = 0, false
    return function(size)
        size = size == nil and 0 or checks.integer(size, 1, "iterator")
        if stream.is_closed then return closed(stream) end
        if is_part_over then
            is_part_over = false
            return nil, nil, nil
        end
        if start and start <= stream.offset then
            start = find(stream.text, pattern, stream.offset + 1, true)
        end
        local last = start and start - 1 or end_before_half_match(stream, pattern)
        if size > 0 and stream.offset + size <= last then
            return take(stream, stream.offset + size)
        end
        if not start then return closed(stream, take(stream, last)) end
        local piece = take(stream, last + (is_inclusive and #pattern or 0))
        stream.offset, is_part_over = last + #pattern, size > 0
        return piece
    end
end

function socket.receiveuntil(...)
    local self, pattern, options =
        check_count(2, 3, "expecting 2 or 3 arguments (including the object), but got %d", ...)
    local is_inclusive
    if select("#", ...) == 3 then
        is_inclusive = errors.check_type(options, "table", 3, "receiveuntil").inclusive
        if is_inclusive ~= nil and type(is_inclusive) ~= "boolean" then
            fail('bad "inclusive" option value type: ' .. type(is_inclusive))
        end
    end
    local stream = stream_of(self, "receiveuntil")
    pattern = checks.text(pattern, 2, "receiveuntil")
    if pattern == "" then return nil, "pattern is empty" end
    return reader(stream, pattern, is_inclusive)
end

local function timeout_setter(count)
    local message = "ngx.socket settimeout: expecting " .. count
        .. " arguments (including the object) but seen %d"
    return function(...)
        check_count(count, count, message, ...)
        for place = 2, count do
            local timeout = tonumber((select(place, ...))) or 0
            if timeout < 0 or timeout >= 2 ^ 31 then fail "bad timeout value" end
        end
    end
end
socket.settimeout, socket.settimeouts = timeout_setter(2), timeout_setter(4)

local function open(...)
    local is_raw = check_count(0, 1, "expecting zero arguments, but got %d", ...)
    local request = state.current "body"
    if request.version >= 2 then fail "http v2 not supported yet" end
    if is_raw then return raw_socket() end
    if request.is_chunked then return nil, "chunked request bodies not supported yet" end
    if request.is_body_read then return nil, "request body already exists" end
    if request.sent_body == "" then return nil, "no body" end
    request.is_body_read = true
    request.stream = { text = request.sent_body, offset = 0 }
    return setmetatable({}, SOCKET)
end

return function(ngx) ngx.req.socket = open end
