-- `ngx.re.find`, `match` and `gmatch`.
local host = ...
local patterns = host.import "nginx/re/patterns"
local captures_of = host.import "nginx/re/captures"
local for_matching, run, span, release = patterns.for_matching, patterns.run, patterns.span,
    patterns.release
local tostring, floor = tostring, math.floor

local matching = {}

-- The regex and its count of groups; or the regex, nil and perhaps a message.
local function search(subject, pattern, letters, context)
    local position = context and context.pos
    local offset = position and position >= 1 and floor(position) - 1 or 0
    local regex, message = for_matching(pattern, letters, "brief")
    if not regex then return nil, nil, message end
    local count, failure = run(regex, subject, offset)
    release(regex)
    return regex, count, failure
end

function matching.match(subject, pattern, letters, context, captures)
    subject = tostring(subject)
    local regex, count, message = search(subject, pattern, letters, context)
    if message then return nil, message end
    if not count then return nil end
    local _, stop = span(0)
    captures = captures_of(regex, subject, count, captures)
    if context then context.pos = stop + 1 end
    return captures
end

function matching.find(subject, pattern, letters, context, group)
    local regex, count, message = search(tostring(subject), pattern, letters, context)
    if message then return nil, nil, message end
    if not count then return nil end
    local start, stop = span(0)
    if context then context.pos = stop + 1 end
    if group and group > 0 then
        if group > regex.groups then return nil, nil, "nth out of bound" end
        if group >= count then return nil, nil end
        start, stop = span(floor(group))
        if start < 0 then return nil, nil end
    end
    return start + 1, stop
end

-- An iterator holds only what a script may see. Its regex is here, until it is exhausted.
local regexes = setmetatable({}, { __mode = "k" })
host.unrestored[regexes] = true
-- The latest iterator's, which spares most of them that table.
local latest = { iterator = false, regex = false }
host.unrestored[latest] = true

local function switch_to(iterator)
    local regex, message = regexes[iterator], nil
    if regex then
        regexes[iterator] = nil
    else
        regex, message = for_matching(iterator.pattern, iterator.letters, "held")
    end
    if latest.regex then regexes[latest.iterator] = latest.regex end
    latest.iterator, latest.regex = iterator, regex
    return message
end

local function next_match(iterator)
    local subject, offset = tostring(iterator.subject), iterator.offset
    if not offset then return nil end
    if not rawequal(latest.iterator, iterator) then switch_to(iterator) end
    local regex = latest.regex
    local count, failure = run(regex, subject, offset)
    local start, stop = span(0)
    offset = count and (stop ~= start and stop or stop < #subject and stop + 1) or false
    if not offset then
        latest.iterator, latest.regex = false, false
        release(regex)
    end
    rawset(iterator, "offset", offset)
    if failure then return nil, failure end
    return count and captures_of(regex, subject, count)
end

-- A table that can be called, as in OpenResty: LuaJIT does not compile the making of a closure.
local ITERATOR = { __call = next_match }

function matching.gmatch(subject, pattern, letters)
    local iterator = {
        subject = tostring(subject), pattern = pattern, letters = letters, offset = 0,
    }
    local message = switch_to(iterator)
    if message then return nil, message end
    return setmetatable(iterator, ITERATOR)
end

return matching
