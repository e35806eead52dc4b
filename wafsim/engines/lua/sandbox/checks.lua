-- Takes arguments as nginx's functions do, and fails as they do.
local type, tostring, format = type, tostring, string.format

local checks = {}

-- Raises an error at the line that called into wafsim, however deep that has gone since.
function checks.fail(message)
    local level = 2
    while string.find((debug.getinfo(level, "S") or { source = "" }).source, "^=%[wafsim%]") do
        level = level + 1
    end
    error(message, level)
end

function checks.refuse(position, name, cause)
    checks.fail(format("bad argument #%d to '%s' (%s)", position, name, cause))
end

function checks.expected(kind, value, position, name)
    checks.refuse(position, name, kind .. " expected, got " .. type(value))
end

-- As lua-resty-core takes text: anything, with nil and false as empty.
function checks.any_text(value)
    if type(value) == "string" then return value end
    return value and tostring(value) or ""
end

-- As a C function takes text: a string or a number.
function checks.text(value, position, name)
    if type(value) == "string" then return value end
    if type(value) ~= "number" then checks.expected("string", value, position, name) end
    return tostring(value)
end

function checks.integer(value, position, name)
    local number = tonumber(value) or checks.expected("number", value, position, name)
    return number < 0 and math.ceil(number) or math.floor(number)
end

return checks
