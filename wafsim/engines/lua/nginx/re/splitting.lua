-- `split` of the module `ngx.re`.
local host = ...
local patterns = host.import "nginx/re/patterns"
local fail = host.import "nginx/codecs/checks".fail
local run, span, sub = patterns.run, patterns.span, string.sub

-- Fills `fields` with at most `cuts` fields and their separators' first groups. Returns how many
-- entries that made and the position of the rest, or nil and a message.
local function cut(regex, subject, context, cuts, fields)
    local size, start, after_empty = 0, context.pos, nil
    context.pos = start - 1
    while cuts > 0 do
        local count, failure = run(regex, subject, math.max(math.floor(context.pos), 0))
        if failure then return nil, failure end
        if not count then break end
        local from, to = span(0)
        local separator
        if count > 1 then
            local first, last = span(1)
            separator = sub(subject, first + 1, last)
        end
        context.pos = from == to and to + 1 or to
        -- Once a separator was empty, OpenResty starts each field at the latest such place.
        start = after_empty or start
        if from == to then after_empty = from + 1 end
        if from >= start or not after_empty then
            fields[size + 1], size = sub(subject, start, from), size + 1
            if separator then fields[size + 1], size = separator, size + 1 end
            start, cuts = to + 1, cuts - 1
            if start > #subject then break end
        end
    end
    return size, start
end

return function(subject, pattern, letters, context, most, fields)
    subject, context, most, fields = tostring(subject), context or {}, most or 0, fields or {}
    context.pos = context.pos or 1
    if type(fields) ~= "table" then fail "res is not a table" end
    if context.pos > #subject then
        fields[1] = nil
        return fields
    end
    local regex, message = patterns.for_matching(pattern, letters)
    if not regex then return nil, message end
    local size, rest = cut(regex, subject, context, most > 0 and most - 1 or math.huge, fields)
    patterns.release(regex)
    if not size then return nil, rest end
    if most > 0 or rest <= #subject then
        fields[size + 1], fields[size + 2] = sub(subject, rest), nil
        return fields
    end
    fields[size + 1] = nil
    while size > 0 and fields[size] == "" do fields[size], size = nil, size - 1 end
    return fields
end
