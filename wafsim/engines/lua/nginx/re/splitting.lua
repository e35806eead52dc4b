-- `split` of the module `ngx.re`.
local host = ...
local patterns = host.import "nginx/re/patterns"
local fail = host.import "sandbox/checks".fail
local run, span, sub = patterns.run, patterns.span, string.sub

-- Fills `fields` with at most `cuts` fields and their separators' first groups. Returns how many
-- entries that made, the position of the rest and the offset reached; or nil and a message.
local function cut(regex, subject, position, cuts, fields)
    local size, start, after_empty = 0, position, 0
    local offset = math.max(math.floor(position) - 1, 0)
    while cuts > 0 do
        local count, failure = run(regex, subject, offset)
        if failure then return nil, failure end
        if not count then break end
        local from, to = span(0)
        local separator
        if count > 1 then
            local first, last = span(1)
            separator = sub(subject, first + 1, last)
        end
        offset = from == to and to + 1 or to
        -- Once a separator was empty, OpenResty starts each field at the latest such place.
        if after_empty > 0 then start = after_empty end
        if from == to then after_empty = from + 1 end
        if from >= start or after_empty == 0 then
            fields[size + 1], size = sub(subject, start, from), size + 1
            if separator then fields[size + 1], size = separator, size + 1 end
            start, cuts = to + 1, cuts - 1
            if start > #subject then break end
        end
    end
    return size, start, offset
end

return function(subject, pattern, letters, context, most, fields)
    subject, most, fields = tostring(subject), most or 0, fields or table.new(4, 0)
    local position = context and context.pos or 1
    if context then context.pos = position end
    if type(fields) ~= "table" then fail "res is not a table" end
    if position > #subject then
        fields[1] = nil
        return fields
    end
    local regex, message = patterns.for_matching(pattern, letters, "held")
    if not regex then return nil, message end
    local cuts = most > 0 and most - 1 or math.huge
    local size, rest, offset = cut(regex, subject, position, cuts, fields)
    patterns.release(regex)
    if not size then return nil, rest end
    if context then context.pos = offset end
    if most > 0 or rest <= #subject then
        fields[size + 1], fields[size + 2] = sub(subject, rest), nil
        return fields
    end
    local last = size
    while last > 0 and fields[last] == "" do fields[last], last = nil, last - 1 end
    fields[(last > 0 and last or size) + 1] = nil
    return fields
end
