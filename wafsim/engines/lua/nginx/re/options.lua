-- Reads the option letters of `ngx.re`. `flags` holds the bits of PCRE2, `old_flags` of PCRE 8.
local host = ...
local fail = host.import "sandbox/checks".fail

local LETTERS = {
    a = { flags = 0x80000000, old_flags = 0x10 },
    d = { sets = "dfa" },
    D = { sets = "duplicates", flags = 0x40, old_flags = 0x80000 },
    i = { flags = 0x8, old_flags = 0x1 },
    j = { sets = "jit" },
    -- ALLOW_EMPTY_CLASS, ALT_BSUX and MATCH_UNSET_BACKREF are what is left of JAVASCRIPT_COMPAT.
    J = { sets = "javascript", flags = 0x203, old_flags = 0x2000000 },
    m = { flags = 0x400, old_flags = 0x2 },
    o = { sets = "once" },
    s = { flags = 0x20, old_flags = 0x4 },
    u = { sets = "utf", flags = 0x80000, old_flags = 0x800 },
    U = { sets = "unchecked", flags = 0x80000, old_flags = 0x800 },
    x = { sets = "extended", flags = 0x80, old_flags = 0x8 },
}

local known = {}
host.unrestored[known] = true

local function parse(letters)
    if type(letters) ~= "string" then fail "the options must be a string" end
    local options = {
        flags = 0, old_flags = 0, dfa = false, duplicates = false,
        extended = false, javascript = false, jit = false, once = false, unchecked = false,
        utf = false,
    }
    for letter in string.gmatch(letters, ".") do
        local meaning = LETTERS[letter]
            or fail('unknown flag "' .. letter .. '" (flags "' .. letters .. '")')
        options.flags = bit.bor(options.flags, meaning.flags or 0) % 2 ^ 32
        options.old_flags = bit.bor(options.old_flags, meaning.old_flags or 0)
        if meaning.sets then options[meaning.sets] = true end
    end
    options.utf = options.utf or options.unchecked
    known[letters] = options
    return options
end

return function(letters) return known[letters or ""] or parse(letters or "") end
