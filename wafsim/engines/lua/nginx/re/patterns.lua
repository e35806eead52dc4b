-- Compiles, caches and runs patterns for `ngx.re`, on the backend that is chosen at first use.
--
-- A backend is `absent`, or has a `name`, perhaps a `remark` for the user, and these functions:
--   compile(regex)             Fills in `code`, `groups`, `names` and its own `detail`; or returns
--                              the cause of an error and the rest of the pattern.
--   run(regex, subject, offset)  What pcre_exec of PCRE 8 returns.
--   span(group)                The offsets of a group in the latest match, -1 if it took no part.
--   guard(regex)               Lets the garbage collector free it, unless `release` comes first.
--   release(regex)             Frees it.
--   set_jit_stack(least, most) Whether that worked.
local host = ...
local read_options = host.import "nginx/re/options"
local recency = host.import "nginx/libraries/recency"
local fail = host.import "sandbox/checks".fail
local type, use = type, recency.use

local CACHED, LEAST_JIT_STACK, LONGEST_ERROR, SHOWN_OF_PATTERN = 1024, 32 * 1024, 127, 40
local NO_MATCH, BAD_OFFSET = -1, -24
local CAUSES = {
    [-8] = "hit PCRE's match limit",
    [-10] = "met text that is not UTF-8",
    [-16] = "has an item that the option d does not support",
    [-19] = "is too complex for the option d",
    [-21] = "recursed too deeply",
    [-27] = "ran out of JIT stack",
}
local BACKENDS = { pcre = { "pcre", "pcre2", "wheel" }, pcre2 = { "pcre2", "wheel" },
    wheel = { "wheel" } }

local state = { for_matching = recency.new(CACHED), for_replacing = {}, replacing_count = 0 }
host.unrestored[state] = true
local patterns = {}

-- The backend that `host.regex_choice` leads to, which `host.regex_library` then names.
function patterns.available_backend()
    for _, name in ipairs(BACKENDS[host.regex_choice or "pcre2"]) do
        local backend = host.import("nginx/re/" .. name)
        if not backend.absent then
            host.regex_library = backend.name
            return backend, name
        end
    end
end

local function chosen_backend()
    if state.backend then return state.backend end
    local backend, name = patterns.available_backend()
    if host.regex_choice == "pcre" and name ~= "pcre" then
        host.python.note "PCRE 8 is not installed (Debian: libpcre3), so ngx.re ran on PCRE2."
    end
    if backend.remark then host.python.note(backend.remark) end
    state.backend = backend
    return backend
end

local function warn(pattern, what)
    local shown = #pattern > SHOWN_OF_PATTERN and string.sub(pattern, 1, SHOWN_OF_PATTERN) .. "..."
    host.python.warn("The pattern " .. (shown or pattern) .. " " .. what .. ".")
end

-- A `lifetime` is "cached", "held", or "brief" if nothing that can fail precedes `release`.
local function compile(pattern, options, lifetime)
    local regex = { pattern = pattern, options = options, lifetime = lifetime, code = false,
        groups = 0, names = false, detail = false, template = false }
    local cause, rest = chosen_backend().compile(regex)
    if not cause then
        if lifetime ~= "brief" then state.backend.guard(regex) end
        if options.dfa then regex.groups = 0 end
        return regex
    end
    warn(pattern, "does not compile, so it never matches: " .. cause)
    local message = "pcre_compile() failed: " .. cause .. ' in "' .. pattern .. '"'
        .. (rest ~= "" and ' at "' .. rest .. '"' or "")
    return nil, string.match(string.sub(message, 1, LONGEST_ERROR), "^%Z*")
end

local function checked_options(pattern, letters)
    local options = read_options(letters)
    if type(pattern) ~= "string" then
        fail("the pattern must be a string, not " .. type(pattern))
    end
    return options
end

-- A regex for `release`, or nil and nginx's message.
function patterns.for_matching(pattern, letters, lifetime)
    local options = checked_options(pattern, letters)
    if not options.once then return compile(pattern, options, lifetime) end
    -- OpenResty builds such a key for each call, which is much of what a miss on short text costs.
    local key = pattern .. "\0" .. letters
    local entry = use(state.for_matching, key)
    if entry then return entry.value end
    local regex, message = compile(pattern, options, "cached")
    if regex then recency.set(state.for_matching, key, regex) end
    return regex, message
end

local function branch(tree, key)
    if not tree[key] then tree[key] = {} end
    return tree[key]
end

-- OpenResty caches these apart, one for each `replacement`, and drops none: once that cache is
-- full, further patterns are compiled for each call.
function patterns.for_replacing(pattern, letters, replacement)
    local options = checked_options(pattern, letters)
    local known = state.for_replacing[options]
    known = known and known[pattern]
    if known and known[replacement] then return known[replacement] end
    local is_cached = options.once and state.replacing_count < CACHED
    local regex, message = compile(pattern, options, is_cached and "cached" or "held")
    if regex and is_cached then
        branch(branch(state.for_replacing, options), pattern)[replacement] = regex
        state.replacing_count = state.replacing_count + 1
    end
    return regex, message
end

function patterns.release(regex)
    if regex.lifetime ~= "cached" then state.backend.release(regex) end
end

-- One more than the last group that took part; or nil, with nginx's message after an error.
function patterns.run(regex, subject, offset)
    local options, result = regex.options, BAD_OFFSET
    if offset <= #subject then result = state.backend.run(regex, subject, offset) end
    if result == NO_MATCH then return nil end
    if result >= 0 then return options.dfa and 1 or result end
    if CAUSES[result] then warn(regex.pattern, CAUSES[result] .. ", which counts as no match") end
    return nil, "pcre_exec() failed: " .. result
end

function patterns.span(group) return state.backend.span(group) end

function patterns.set_jit_stack(size)
    if state.for_matching.count > 0 then
        return "changing jit stack size is not allowed when some regexs have already been compiled"
            .. " and cached"
    end
    local is_set = chosen_backend().set_jit_stack(LEAST_JIT_STACK, math.max(size, LEAST_JIT_STACK))
    return not is_set and "pcre jit stack allocation failed" or nil
end

return patterns
