-- `ngx.log` and `print`, under nginx's default `error_log` level. The lines go into the answer.
local host = ...
local checks = host.import "sandbox/checks"
local state = host.import "nginx/api/state"
local null = host.import("nginx/api/constants").null

local ERR, DEBUG = 4, 8
local MOST_LINES_KEPT, LONGEST_LINE = 20, 2048

local function as_text(value, number)
    local kind = type(value)
    if value == null then return "null" end
    if kind == "table" then
        local metatable = debug.getmetatable(value)
        if not (metatable and metatable.__tostring) then
            checks.refuse(number, "log", "expected table to have __tostring metamethod")
        end
    elseif kind ~= "string" and kind ~= "number" and kind ~= "boolean" and kind ~= "nil" then
        checks.refuse(number, "log", "string, number, boolean, or nil expected, got " .. kind)
    end
    return tostring(value)
end

local function log(level, ...)
    level = checks.integer(level, 1, "log")
    if level < 0 or level > DEBUG then checks.refuse(1, "log", "bad log level: " .. level) end
    -- nginx does not even look at the arguments of a line that it will not write.
    if level > ERR then return end
    local pieces = { ... }
    for number = 1, select("#", ...) do pieces[number] = as_text(pieces[number], number) end
    local line, lines = table.concat(pieces), state.logged
    state.note "The script writes to the error log; the cost of the writes is not in the figures."
    if lines and #lines < MOST_LINES_KEPT then
        lines[#lines + 1] = string.sub(line, 1, LONGEST_LINE)
    end
end

return function(ngx)
    ngx.log = log
    -- It logs at the level NOTICE.
    function host.globals.print() end
end
