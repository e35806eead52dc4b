-- Rewrites a pattern so that every PCRE2 reads it as PCRE 8 does.
local host = ...
local find, match, sub = string.find, string.match, string.sub

local MOST_KEPT = 4096
-- After a backslash, PCRE 8 takes these letters for themselves.
local MEANINGLESS, MEANINGLESS_IN_CLASS = "[ijmqyFIJMOTY]", "[ijmqyFIJMOTYABCGKRXZgkz]"

-- The bare character could continue what stands before it.
local function by_code(char) return string.format("\\x%02x", string.byte(char)) end

-- Each reader gets the position of a special character. It returns the position after what it has
-- read, and the text to put in its place, if any.
local function read_escape(pattern, at, options, in_class)
    local letter = sub(pattern, at + 1, at + 1)
    if letter == "Q" then return (find(pattern, "\\E", at + 2, true) or #pattern) + 2 end
    if letter == "c" or find(pattern, "^[Nx]{", at + 1) then return at + 3 end
    if letter == "p" or letter == "P" then return match(pattern, "^{.-}()", at + 2) or at + 3 end
    if find(letter, in_class and MEANINGLESS_IN_CLASS or MEANINGLESS) then
        return at + 2, by_code(letter)
    end
    -- PCRE2 takes every `\8` and `\9` for a reference, and PCRE 8 only after that many groups.
    local number = not in_class and tonumber(match(pattern, "^[89]%d*", at + 1))
    if number and number > select(2, string.gsub(sub(pattern, 1, at), "%(", "")) then
        return at + 2, by_code(letter)
    end
    -- Some builds leave `\C` out.
    if letter == "C" and not options.utf and not find(pattern, "(*UTF", 1, true) then
        return at + 2, "(?s:.)"
    end
    if letter == "x" and not options.javascript and not find(pattern, "^%x", at + 2) then
        return at + 2, "\\x00"
    end
    return at + 2
end

local function read_class(pattern, start, options)
    local at = match(pattern, "^%^?()", start + 1)
    if not options.javascript then at = match(pattern, "^%]?()", at) end
    local pieces, copied = {}, start
    while true do
        at = find(pattern, "[\\%[%]]", at)
        if not at or sub(pattern, at, at) == "]" then break end
        local after, replacement = match(pattern, "^%[:%^?%a+:%]()", at), nil
        local is_set = after or find(pattern, "^\\[dDhHpPsSvVwW]", at)
        if sub(pattern, at, at) == "\\" then
            after, replacement = read_escape(pattern, at, options, true)
        elseif not after then
            after = at + 1
        end
        if is_set and find(pattern, "^%-[^%]]", after) then
            after, replacement = after + 1, sub(pattern, at, after - 1) .. "\\-"
        end
        if replacement then
            pieces[#pieces + 1], copied = sub(pattern, copied, at - 1) .. replacement, after
        end
        at = after
    end
    at = at or #pattern
    return at + 1, pieces[1] and table.concat(pieces) .. sub(pattern, copied, at)
end

local READERS = { ["\\"] = read_escape, ["["] = read_class }

-- From 10.43 on, `{,3}` and `{1, 3}` are quantifiers.
READERS["{"] = function(pattern, at)
    local inside = match(pattern, "^{([%d, \t]+)}", at)
    return at + 1, inside and not find(inside, "^%d+,?%d*$") and "\\{"
end

READERS["#"] = function(pattern, at, options)
    local closing = at > 2 and sub(pattern, at - 2, at - 1) == "(?" and ")"
        or (options.extended or find(pattern, "^%(%?%a*x%a*%)")) and "\n"
    return (closing and (find(pattern, closing, at, true) or #pattern) or at) + 1
end

local function translate(pattern, options)
    -- nginx hands PCRE 8 a C string.
    pattern = match(pattern, "^%Z*")
    local pieces, copied, at = {}, 1, find(pattern, "[\\%[{#]")
    while at do
        local after, replacement = READERS[sub(pattern, at, at)](pattern, at, options)
        if replacement then
            pieces[#pieces + 1], copied = sub(pattern, copied, at - 1) .. replacement, after
        end
        at = find(pattern, "[\\%[{#]", after)
    end
    return table.concat(pieces) .. sub(pattern, copied)
end

-- A server does not pay for this, so it is done once even for a pattern that is compiled each time.
local kept = { count = 0, by_options = {} }
host.unrestored[kept] = true

return function(pattern, options)
    local known = kept.by_options[options]
    if known and known[pattern] then return known[pattern] end
    if kept.count == MOST_KEPT then kept.count, kept.by_options, known = 0, {}, nil end
    known = known or {}
    known[pattern] = translate(pattern, options)
    kept.count, kept.by_options[options] = kept.count + 1, known
    return known[pattern]
end
