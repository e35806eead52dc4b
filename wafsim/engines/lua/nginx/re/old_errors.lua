-- PCRE2's errors as PCRE 8 gives them, which is what scripts on Debian's nginx see.
local old = {}

local FIRST_UTF_ERROR, LAST_UTF_ERROR, BAD_UTF, INTERNAL = -3, -23, -10, -14
local MATCH_ERRORS = {
    [-33] = -24, -- a bad offset
    [-36] = -11, -- an offset inside a character
    [-39] = -20, [-40] = -17, [-42] = -16, [-43] = -19, -- what the DFA matcher cannot do
    [-46] = -27, -- the JIT stack
    [-47] = -8, -- the match limit
    [-48] = -6, -- no memory
    [-52] = -26, -- endless recursion
    [-53] = -21, [-63] = -21, -- the limits on depth and on the heap
}
local WORDINGS = {
    [109] = "nothing to repeat",
    [114] = "missing )",
    [122] = "unmatched parentheses",
    [137] = "PCRE does not support \\L, \\l, \\N{name}, \\U, or \\u",
    [143] = "two named subpatterns have the same name",
}

function old.match_error(code)
    if code <= FIRST_UTF_ERROR and code >= LAST_UTF_ERROR then return BAD_UTF end
    return MATCH_ERRORS[code] or INTERNAL
end

-- The cause, and the rest of the pattern from where it was found.
function old.compile_error(code, wording, source, offset)
    return WORDINGS[code] or wording, string.sub(source, offset + 1)
end

return old
