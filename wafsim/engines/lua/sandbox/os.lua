-- `os` for scripts: the recording's clock in UTC, and nothing that changes the machine.
local host = ...
local time, floor = host.time, math.floor

local library = { clock = os.clock, difftime = os.difftime, exit = host.missing "os.exit" }

local function days_since_epoch(year, month, day)
    year, month = year + floor((month - 3) / 12), (month - 3) % 12
    local leap_days = floor(year / 4) - floor(year / 100) + floor(year / 400)
    return year * 365 + leap_days + floor((153 * month + 2) / 5) + day - 719469
end

function library.time(date)
    if date == nil then return floor(time.now) end
    local function field(name, default)
        return floor(tonumber(date[name]) or default
            or error("field '" .. name .. "' missing in date table", 3))
    end
    local days = days_since_epoch(field "year", field "month", field "day")
    return ((days * 24 + field("hour", 12)) * 60 + field("min", 0)) * 60 + field("sec", 0)
end

function library.date(format, seconds)
    return os.date(string.gsub(format or "%c", "^!?", "!"), seconds or floor(time.now))
end

function library.execute()
    host.python.warn "The script called os.execute, which failed: wafsim runs no program."
    if _VERSION == "Lua 5.1" and not jit then return -1 end
    return nil, "programs are out of reach", 1
end

function library.getenv() return nil end
function library.setlocale() return "C" end
function library.tmpname() return "discarded" end
function library.remove() return true end
library.rename = library.remove

return library
