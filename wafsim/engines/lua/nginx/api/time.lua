-- The time functions of `ngx`, on the recording's clock. The server's time zone is UTC.
local host = ...
local checks = host.import "sandbox/checks"
local state = host.import "nginx/api/state"
local os_time, floor, match = host.import("sandbox/os").time, math.floor, string.match

local LAST_SECOND = 253402300799
local MONTH_DAYS = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }
local CLOCK = " (%d%d):(%d%d):(%d%d)"
local time, api = {}, {}

function time.milliseconds()
    state.read.time = true
    return state.milliseconds()
end

local function seconds() return floor(time.milliseconds() / 1000) end

-- Returns a function that gives the present time. nginx too formats it only once a second.
function time.formatter(format)
    local formatted_at, text
    return function()
        local now = seconds()
        if now ~= formatted_at then formatted_at, text = now, os.date("!" .. format, now) end
        return text
    end
end

function api.now() return seconds() + time.milliseconds() % 1000 / 1000 end
function api.time() return seconds() end
function api.update_time() end
api.today = time.formatter "%Y-%m-%d"
api.localtime, api.utctime = time.formatter "%Y-%m-%d %H:%M:%S", time.formatter "%Y-%m-%d %H:%M:%S"

local WEEKDAYS = { "Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat" }
local MONTHS =
    { "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec" }

local function dated(moment, separator, shortens_year)
    if type(moment) ~= "number" then checks.fail "number argument only" end
    local date = os.date("!*t", moment > 0 and math.min(floor(moment), LAST_SECOND) or 0)
    local year = shortens_year and date.year <= 2037 and date.year % 100 or date.year
    return string.format("%s, %02d%s%s%s%02d %02d:%02d:%02d GMT", WEEKDAYS[date.wday], date.day,
        separator, MONTHS[date.month], separator, year, date.hour, date.min, date.sec)
end

function api.http_time(moment) return dated(moment, " ", false) end
function api.cookie_time(moment) return dated(moment, "-", true) end

-- nginx looks at no more letters of a month's name than it needs.
local function month_number(name)
    local first, second, third = match(name, "(.)(.)(.)")
    if first == "J" then return second == "a" and 1 or third == "n" and 6 or 7 end
    if first == "M" then return third == "r" and 3 or 5 end
    if first == "A" then return second == "p" and 4 or 8 end
    return ({ F = 2, S = 9, O = 10, N = 11, D = 12 })[first]
end

-- The formats of RFC 822, RFC 850 and asctime.
local function date_fields(text)
    local day, month, year, clock = match(text, "^[^, ]*, *(%d%d) (...) (%d%d%d%d)(.*)")
    if day then return year, month, day, clock end
    day, month, year, clock = match(text, "^[^, ]*, *(%d%d)%-(...)%-(%d%d)(.*)")
    if day then return year + (tonumber(year) < 70 and 2000 or 1900), month, day, clock end
    month, day, clock, year = match(text, "^[^, ]* +(...). ?(%d%d?)( ........) (%d%d%d%d)")
    return year, month, day, clock
end

function api.parse_http_time(text)
    if type(text) ~= "string" then checks.fail "string argument only" end
    local year, month, day, clock = date_fields(text)
    local hour, minute, second = match(clock or "", "^" .. CLOCK)
    month = hour and month_number(month)
    if not month then return nil end
    year, day = tonumber(year), tonumber(day)
    local is_leap = year % 4 == 0 and (year % 100 ~= 0 or year % 400 == 0)
    if day > (month == 2 and not is_leap and 28 or MONTH_DAYS[month]) then return nil end
    if tonumber(hour) > 23 or tonumber(minute) > 59 or tonumber(second) > 59 then return nil end
    local moment =
        os_time { year = year, month = month, day = day, hour = hour, min = minute, sec = second }
    return moment ~= -1 and moment or nil
end

function time.install(ngx)
    for name, member in pairs(api) do ngx[name] = member end
end

return time
