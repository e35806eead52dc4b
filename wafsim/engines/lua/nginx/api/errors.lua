-- Errors that point at the script's line, and the checks of arguments that nginx's C code makes.
local errors = {}

local function script_position(thread)
    for level = 0, math.huge do
        local frame
        if thread then frame = debug.getinfo(thread, level, "Sl") end
        if not thread then frame = debug.getinfo(level, "Sl") end
        if not frame then return nil end
        if string.byte(frame.source) == string.byte "@" and frame.currentline > 0 then
            return frame.short_src .. ":" .. frame.currentline
        end
    end
end

function errors.raise(message)
    local position = script_position()
    error(position and position .. ": " .. message or message, 0)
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

function errors.bad_argument(number, name, cause)
    errors.raise("bad argument #" .. number .. " to '" .. name .. "' (" .. cause .. ")")
end

function errors.wrong_type(number, name, expected, value)
    errors.bad_argument(number, name, expected .. " expected, got " .. type(value))
end

function errors.check_string(value, number, name)
    if type(value) == "string" then return value end
    if type(value) ~= "number" then errors.wrong_type(number, name, "string", value) end
    return tostring(value)
end

function errors.check_number(value, number, name)
    return tonumber(value) or errors.wrong_type(number, name, "number", value)
end

local function truncated(number) return number < 0 and math.ceil(number) or math.floor(number) end

function errors.check_integer(value, number, name)
    return truncated(errors.check_number(value, number, name))
end

function errors.check_type(value, expected, number, name)
    if type(value) ~= expected then errors.wrong_type(number, name, expected, value) end
    return value
end

-- `message` has a %d for the number of arguments, if it tells it.
function errors.check_count(least, most, message, ...)
    local count = select("#", ...)
    if count < least or count > most then errors.raise(string.format(message, count)) end
    return ...
end

-- lua-resty-core hands some arguments to C as they are, and the FFI takes no string for a number.
function errors.c_integer(value, number, name)
    if type(value) == "number" then return truncated(value) end
    if type(value) == "boolean" then return value and 1 or 0 end
    errors.bad_argument(number, name, "cannot convert '" .. type(value) .. "' to 'int'")
end

return errors
