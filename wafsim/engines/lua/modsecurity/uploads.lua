-- Lets `io` read the request's uploads by their temporary names, though they are not on disk.
local host = ...
local upload = host.import("modsecurity/stopwatch").priced "upload"

local function read_count(file, count)
    if file.at > #file.content then return nil end
    local piece = string.sub(file.content, file.at, file.at + count - 1)
    file.at = file.at + #piece
    return piece
end

local function read_line(file, keeps_end)
    local ending = string.find(file.content, "\n", file.at, true)
    local line = read_count(file, (ending or #file.content) - file.at + 1)
    return ending and not keeps_end and string.sub(line, 1, -2) or line
end

local function read_number(file)
    local word, after = string.match(file.content, "^%s*([+-]?[%x.xX]*)()", file.at)
    file.at = after or file.at
    return word and tonumber(word)
end

local function read_one(file, format)
    if type(format) == "number" then return read_count(file, format) end
    local kind = string.match(tostring(format), "^%*?([alLn])")
    if not kind then error("bad argument #1 to 'read' (invalid format)", 0) end
    if kind == "a" then return read_count(file, #file.content) or "" end
    if kind == "n" then return read_number(file) end
    return read_line(file, kind == "L")
end

local function new_handle(content)
    local file, handle = { content = content, at = 1 }, {}
    function handle.read(_, format, ...)
        local piece = read_one(file, format or "l")
        if piece == nil or select("#", ...) == 0 then return piece end
        return piece, handle.read(nil, ...)
    end
    function handle.lines(_, format)
        return function() return read_one(file, format or "l") end
    end
    function handle.seek(_, whence, offset)
        local origins = { set = 0, cur = file.at - 1, ["end"] = #content }
        local place = origins[whence or "cur"] + (offset or 0)
        if place < 0 then return nil, "Invalid argument", 22 end
        file.at = place + 1
        return place
    end
    function handle.close() return true end
    handle.setvbuf = handle.close
    return handle
end

local function open_upload(name)
    local content = type(name) == "string" and string.find(name, "^upload%-") and upload(name)
    return content and new_handle(content)
end

local library = host.globals.io
local open, lines = library.open, library.lines

function library.open(name, mode)
    local handle = (mode == nil or string.find(mode, "^r")) and open_upload(name)
    if handle then return handle end
    return open(name, mode)
end

function library.lines(name, ...)
    local handle = open_upload(name)
    if handle then return handle.lines(nil, ...) end
    return lines(name, ...)
end
