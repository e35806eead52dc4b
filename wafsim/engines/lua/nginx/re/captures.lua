-- The table that `ngx.re.match` gives for the latest match, in which `count` groups were reported.
local host = ...
local span = host.import "nginx/re/patterns".span
local sub, new_table = string.sub, table.new

local function add_names(regex, captures)
    local names, duplicates = regex.names, regex.options.duplicates
    for index = 1, #names do
        local name, capture = names[index].name, captures[names[index].group]
        if not duplicates then
            captures[name] = capture
        elseif capture and captures[name] then
            table.insert(captures[name], capture)
        elseif capture then
            captures[name] = { capture }
        end
    end
end

return function(regex, subject, count, captures)
    local groups, names = regex.groups, regex.names
    -- The spare slot saves a rehash for a pattern without groups.
    captures = captures or new_table(groups + 1, names and #names or 0)
    local start, stop = span(0)
    captures[0] = sub(subject, start + 1, stop)
    for group = 1, groups do
        start, stop = span(group)
        captures[group] = group < count and start >= 0 and sub(subject, start + 1, stop)
    end
    if names then add_names(regex, captures) end
    return captures
end
