-- Lets `io` read a server's temporary files, which in a replay exist only in memory.
local host = ...
local checks = host.import "sandbox/checks"
local sub, find = string.sub, string.find

local file = {}
local FILE = { __index = file }

local function open_text(self) return self.text or checks.fail "attempt to use a closed file" end

local function take(self, last, skipped)
    local piece = sub(self.text, self.offset + 1, last)
    self.offset = self.offset + #piece + (skipped or 0)
    return piece
end

local function read_one(self, format)
    local text, offset = open_text(self), self.offset
    if type(format) == "number" then
        return offset < #text and take(self, offset + format) or nil
    end
    local kind = string.match(checks.text(format, 1, "read"), "^%*?(.)")
    if kind == "a" then return take(self, -1) end
    if kind == "n" then
        local _, last = find(text, "^%s*[-+]?[%d.]+", offset + 1)
        return last and tonumber(take(self, last))
    end
    if kind ~= "l" and kind ~= "L" then checks.refuse(1, "read", "invalid format") end
    if offset >= #text then return nil end
    local ending = find(text, "\n", offset + 1, true)
    if ending and kind == "l" then return take(self, ending - 1, 1) end
    return take(self, ending or -1)
end

function file.read(self, format, ...)
    local piece = read_one(self, format or "*l")
    if piece == nil or ... == nil then return piece end
    return piece, file.read(self, ...)
end

function file.lines(self, format)
    return function() return read_one(self, format or "*l") end
end

function file.seek(self, whence, offset)
    local origins = { set = 0, cur = self.offset, ["end"] = #open_text(self) }
    local origin = origins[whence or "cur"] or checks.refuse(1, "seek", "invalid option")
    if origin + (offset or 0) < 0 then return nil, "Invalid argument", 22 end
    self.offset = origin + (offset or 0)
    return self.offset
end

function file.close(self)
    open_text(self)
    self.text = nil
    return true
end

function file.setvbuf() return true end
function file.write() return nil, "Bad file descriptor", 9 end

-- `content_of` gives the text of the file with a name, or nil if it is not one of these.
return function(content_of)
    local function opened(name)
        local text = content_of(name)
        return text and setmetatable({ text = text, offset = 0 }, FILE)
    end

    local library = host.globals.io
    local open, lines, type_of = library.open, library.lines, library.type
    function library.open(name, mode)
        local handle = (mode == nil or find(mode, "^r")) and opened(name)
        if handle then return handle end
        return open(name, mode)
    end
    function library.lines(name, ...)
        local handle = opened(name)
        if handle then return file.lines(handle, ...) end
        return lines(name, ...)
    end
    function library.type(value)
        if getmetatable(value) ~= FILE then return type_of(value) end
        return value.text and "file" or "closed file"
    end
end
