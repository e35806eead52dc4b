-- The backend on the system's PCRE 8, which Debian's module links. See `patterns.lua`.
local host = ...
local ffi = host.ffi
local read_names = host.import "nginx/re/names"

local library = host.import "nginx/re/system_library" {
    "libpcre.so.3", "libpcre.so.1", "/opt/homebrew/lib/libpcre.1.dylib",
    "/usr/local/lib/libpcre.1.dylib",
}
if not library then return { absent = true } end

ffi.cdef [[
const char *pcre_version(void);
void *pcre_compile(const char *, int, const char **, int *, void *);
void *pcre_study(void *, int, const char **);
int pcre_fullinfo(void *, void *, int, void *);
int pcre_exec(void *, void *, const char *, int, int, int, int *, int);
int pcre_dfa_exec(void *, void *, const char *, int, int, int, int *, int, int *, int);
void pcre_free_study(void *);
extern void (*pcre_free)(void *);
void *pcre_jit_stack_alloc(int, int);
void pcre_assign_jit_stack(void *, void *, void *);
void pcre_jit_stack_free(void *);
]]
local EXTRA = ffi.typeof [[struct {
    unsigned long flags; void *study; unsigned long match_limit; void *callout, *tables;
    unsigned long recursion_limit;
} *]]
local exec, free_code, free_study = library.pcre_exec, library.pcre_free, library.pcre_free_study

local STUDY_JIT, STUDY_EXTRA_NEEDED, LIMITS_RECURSION, NO_UTF8_CHECK = 0x1, 0x8, 0x10, 0x2000
local CAPTURE_COUNT, NAME_ENTRY_SIZE, NAME_COUNT, NAME_TABLE = 2, 7, 8, 9
local DFA_WORKSPACE = 100
-- Without JIT it recurses on the C stack, and nginx's worker dies at the usual 8 MiB. These
-- arguments ask for the size of a frame, which comes back negative and without 16 bytes or so.
local STACK_BYTES, FRAME_BYTES = 7 * 2 ^ 20, 16 - exec(nil, nil, nil, -999, -999, 0, nil, 0)

local number, message, address = ffi.new "int[1]", ffi.new "const char *[1]",
    ffi.new "const uint8_t *[1]"
local workspace = ffi.new("int[?]", DFA_WORKSPACE)
local shared = { groups = 31, offsets = ffi.new "int[96]" }
host.unrestored[shared] = true

local function count(code, what)
    library.pcre_fullinfo(code, nil, what, number)
    return number[0]
end

local backend = { name = "PCRE " .. string.match(ffi.string(library.pcre_version()), "%S+") }

-- `detail` is what pcre_study made.
function backend.compile(regex)
    local pattern, options = regex.pattern, regex.options
    local code = library.pcre_compile(pattern, options.old_flags, message, number, nil)
    if code == nil then return ffi.string(message[0]), string.sub(pattern, number[0] + 1) end
    local wanted = STUDY_EXTRA_NEEDED + (options.jit and STUDY_JIT or 0)
    local study = library.pcre_study(code, wanted, message)
    regex.code, regex.detail, regex.groups = code, study, count(code, CAPTURE_COUNT)
    if study ~= nil and not options.dfa then
        local extra = ffi.cast(EXTRA, study)
        extra.flags = bit.bor(tonumber(extra.flags), LIMITS_RECURSION)
        extra.recursion_limit = STACK_BYTES / FRAME_BYTES
        if shared.stack then library.pcre_assign_jit_stack(study, nil, shared.stack) end
    end
    if regex.groups > shared.groups then
        shared.groups, shared.offsets = regex.groups, ffi.new("int[?]", 3 * regex.groups + 3)
    end
    local names = count(code, NAME_COUNT)
    if names > 0 then
        library.pcre_fullinfo(code, nil, NAME_TABLE, address)
        regex.names = read_names(address[0], names, count(code, NAME_ENTRY_SIZE))
    end
end

function backend.guard(regex)
    ffi.gc(regex.code, free_code)
    ffi.gc(regex.detail, free_study)
    -- The stack must outlive it, even if another is set meanwhile.
    regex.stack = shared.stack
end

function backend.release(regex)
    if regex.lifetime ~= "brief" then
        ffi.gc(regex.code, nil)
        ffi.gc(regex.detail, nil)
    end
    free_study(regex.detail)
    free_code(regex.code)
end

function backend.run(regex, subject, start)
    local flags = regex.options.unchecked and NO_UTF8_CHECK or 0
    if regex.options.dfa then
        return library.pcre_dfa_exec(regex.code, regex.detail, subject, #subject, start, flags,
            shared.offsets, 2, workspace, DFA_WORKSPACE)
    end
    return exec(regex.code, regex.detail, subject, #subject, start, flags, shared.offsets,
        3 * regex.groups + 3)
end

function backend.span(group) return shared.offsets[2 * group], shared.offsets[2 * group + 1] end

function backend.set_jit_stack(least, most)
    local stack = library.pcre_jit_stack_alloc(least, most)
    if stack == nil then return false end
    shared.stack = ffi.gc(stack, library.pcre_jit_stack_free)
    return true
end

return backend
