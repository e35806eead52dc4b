-- `ngx.re.sub` and `gsub`.
local host = ...
local patterns = host.import "nginx/re/patterns"
local captures_of = host.import "nginx/re/captures"
local run, span, release = patterns.run, patterns.span, patterns.release
local type, tostring, sub, find = type, tostring, string.sub, string.find

-- A template's `put` runs no script, so one buffer serves them all.
local template_output = host.buffer.new()

-- Texts and numbers of groups, or nil if a `$` leads to neither.
local function read_template(template)
    local parts, at = {}, 1
    while true do
        local dollar = find(template, "$", at, true)
        if dollar ~= at then parts[#parts + 1] = sub(template, at, dollar and dollar - 1) end
        if not dollar then return parts end
        local _, last, digits = find(template, "^(%d+)", dollar + 1)
        if not last then _, last, digits = find(template, "^{(%d+)}", dollar + 1) end
        if not last then _, last = find(template, "^%$", dollar + 1) end
        if not last then return nil end
        parts[#parts + 1], at = tonumber(digits) or "$", last + 1
        if at > #template then return parts end
    end
end

local function put_template(output, parts, subject, count)
    for index = 1, #parts do
        local part = parts[index]
        if type(part) == "string" then
            output:put(part)
        elseif part < count then
            local start, stop = span(part)
            if start >= 0 then output:put(sub(subject, start + 1, stop)) end
        end
    end
end

local function replace_all(regex, subject, replacement, most)
    local parts = regex.template
    local output = parts and template_output:reset() or host.buffer.new()
    local only_text = parts and #parts == 1 and type(parts[1]) == "string" and parts[1]
    local replaced, copied, offset = 0, 0, 0
    while replaced < most and offset <= #subject do
        local count, failure = run(regex, subject, offset)
        if failure then return nil, nil, failure end
        if not count then break end
        local start, stop = span(0)
        output:put(sub(subject, copied + 1, start))
        if only_text then
            output:put(only_text)
        elseif parts then
            put_template(output, parts, subject, count)
        else
            output:put(tostring(replacement(captures_of(regex, subject, count))))
        end
        replaced, copied, offset = replaced + 1, stop, stop == start and stop + 1 or stop
    end
    if replaced == 0 then return subject, 0 end
    return output:put(sub(subject, copied + 1)):tostring(), replaced
end

local function replace(subject, pattern, replacement, letters, most)
    local template = type(replacement) ~= "function" and tostring(replacement)
    local regex, message = patterns.for_replacing(pattern, letters, template)
    if not regex then return nil, nil, message end
    if template and not regex.template then
        regex.template = read_template(template)
        if not regex.template then
            release(regex)
            return nil, nil, "failed to compile the replacement template"
        end
    end
    local result, replaced, failure = replace_all(regex, tostring(subject), replacement, most)
    release(regex)
    if failure then return nil, nil, failure end
    return result, replaced
end

local replacing = {}

function replacing.sub(subject, pattern, replacement, letters)
    return replace(subject, pattern, replacement, letters, 1)
end

function replacing.gsub(subject, pattern, replacement, letters)
    return replace(subject, pattern, replacement, letters, math.huge)
end

return replacing
