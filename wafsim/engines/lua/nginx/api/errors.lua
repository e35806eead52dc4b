-- The position of a script's error, and the checks of arguments that only this API needs.
local host = ...
local checks = host.import "sandbox/checks"

local errors = {}

local function script_position(thread)
    for level = 0, math.huge do
        local frame = debug.getinfo(thread, level, "Sl")
        if not frame then return nil end
        if string.sub(frame.source, 1, 1) == "@" and frame.currentline > 0 then
            return frame.short_src .. ":" .. frame.currentline
        end
    end
end

-- The message of an error that ended `thread`, which ran `entry`, with a position in front.
function errors.describe(cause, thread, entry)
    local message = "unknown reason"
    if type(cause) == "string" or type(cause) == "number" then
        message = string.gsub(cause, "^%[wafsim%] [^:]*:%d+: ", "")
    end
    if string.find(message, "^[^\n:]+:%d+: ") then return message end
    -- A tail call leaves no line of the script on the stack.
    return (script_position(thread) or debug.getinfo(entry, "S").short_src) .. ": " .. message
end

function errors.check_number(value, number, name)
    return tonumber(value) or checks.expected("number", value, number, name)
end

function errors.check_type(value, expected, number, name)
    if type(value) ~= expected then checks.expected(expected, value, number, name) end
    return value
end

-- `message` has a %d for the number of arguments, if it tells it.
function errors.check_count(least, most, message, ...)
    local count = select("#", ...)
    if count < least or count > most then checks.fail(string.format(message, count)) end
    return ...
end

-- lua-resty-core hands some arguments to C as they are, and the FFI takes no string for a number.
function errors.c_integer(value, number, name)
    if type(value) == "number" then return bit.tobit(checks.integer(value)) end
    if type(value) == "boolean" then return value and 1 or 0 end
    checks.refuse(number, name, "cannot convert '" .. type(value) .. "' to 'int'")
end

return errors
