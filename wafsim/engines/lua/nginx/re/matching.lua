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
    local regex, message = for_matching(pattern, letters)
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

function matching.gmatch(subject, pattern, letters)
    subject = tostring(subject)
    local regex, message = for_matching(pattern, letters)
    if not regex then return nil, message end
    -- A checkpoint can bring the iterator back to life, but not memory that was freed.
    if not regex.is_cached then host.unrestored[regex] = true end
    local offset = 0
    return function()
        if not offset then return nil end
        if not regex.code then regex = for_matching(pattern, letters) end
        local count, failure = run(regex, subject, offset)
        offset = nil
        if count then
            local start, stop = span(0)
            offset = stop ~= start and stop or stop < #subject and stop + 1
        end
        if not offset then release(regex) end
        if failure then return nil, failure end
        return count and captures_of(regex, subject, count)
    end
end

return matching
