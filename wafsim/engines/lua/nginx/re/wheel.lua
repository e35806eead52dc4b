-- The backend on the PCRE2 in Python's `pcre2` package, for systems without the library.
-- See `patterns.lua`, and `wheel_regex.py` for the other half.
local host = ...
local ffi, python = host.ffi, host.python
local translated = host.import "nginx/re/translate"
local old = host.import "nginx/re/old_errors"

local OFFSETS, NO_UTF_CHECK = ffi.typeof "const int32_t *", 0x40000000
local shared = { offsets = "", has_large_stack = false }
host.unrestored[shared] = true

local backend = {
    name = "PCRE2 " .. python.regex_version() .. " (Python package)",
    remark = "ngx.re ran on the pcre2 package, through Python, so its costs are less exact:"
        .. " on short text, several times too high."
        .. " Install the system's PCRE2 (libpcre2-8) for better ones.",
}

local function read_names(listed)
    local names = {}
    for name, group in string.gmatch(listed, "(%S+) (%d+)") do
        names[#names + 1] = { name = name, group = tonumber(group) }
    end
    return names[1] and names
end

function backend.compile(regex)
    local options = regex.options
    local source = translated(regex.pattern, options)
    local groups, code, wording, offset = python.regex_compile(source, options.flags, options.jit)
    if not groups then return old.compile_error(code, wording, source, offset) end
    regex.code, regex.groups = source, groups
    regex.names = read_names(python.regex_names(source, options.flags))
end

-- Python holds the compiled patterns, in a cache of its own.
function backend.guard() end
function backend.release() end

function backend.run(regex, subject, start)
    local options = regex.options
    if options.dfa then
        python.warn "The pcre2 package lacks ngx.re's option d, so it took the first match."
    end
    python.regex_prepare(regex.code, options.flags, options.jit, subject, start,
        options.unchecked and NO_UTF_CHECK or 0)
    python.regex_run()
    local result, offsets = python.regex_result(shared.has_large_stack)
    shared.offsets = offsets or ""
    return result >= -1 and result or old.match_error(result)
end

function backend.span(group)
    if 8 * group >= #shared.offsets then return -1, -1 end
    local offsets = ffi.cast(OFFSETS, shared.offsets)
    return offsets[2 * group], offsets[2 * group + 1]
end

function backend.set_jit_stack()
    shared.has_large_stack = true
    return true
end

return backend
