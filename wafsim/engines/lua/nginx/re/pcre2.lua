-- The backend on the system's PCRE2. `patterns.lua` states the interface.
local host = ...
local ffi = host.ffi
local translated = host.import "nginx/re/translate"
local read_names = host.import "nginx/re/names"
local old = host.import "nginx/re/old_errors"

local library = host.import "nginx/re/system_library" {
    "libpcre2-8.so.0", "/opt/homebrew/lib/libpcre2-8.0.dylib", "/usr/local/lib/libpcre2-8.0.dylib",
}
if not library or not ffi.abi "le" then return { absent = true } end

ffi.cdef [[
int pcre2_config_8(uint32_t, void *);
void *pcre2_compile_8(const char *, size_t, uint32_t, int *, size_t *, void *);
void *pcre2_compile_context_create_8(void *);
int pcre2_set_compile_extra_options_8(void *, uint32_t);
void pcre2_compile_context_free_8(void *);
int pcre2_jit_compile_8(void *, uint32_t);
void pcre2_code_free_8(void *);
int pcre2_get_error_message_8(int, char *, size_t);
int pcre2_pattern_info_8(void *, uint32_t, void *);
void *pcre2_match_context_create_8(void *);
void pcre2_match_context_free_8(void *);
int pcre2_set_heap_limit_8(void *, uint32_t);
void *pcre2_match_data_create_8(uint32_t, void *);
void pcre2_match_data_free_8(void *);
int32_t *pcre2_get_ovector_pointer_8(void *);
int pcre2_match_8(void *, const char *, size_t, size_t, uint32_t, void *, void *);
int pcre2_jit_match_8(void *, const char *, size_t, size_t, uint32_t, void *, void *);
int pcre2_dfa_match_8(void *, const char *, size_t, size_t, uint32_t, void *, void *,
    int *, size_t);
void *pcre2_jit_stack_create_8(size_t, size_t, void *);
void pcre2_jit_stack_assign_8(void *, void *, void *);
void pcre2_jit_stack_free_8(void *);
]]
local match, jit_match = library.pcre2_match_8, library.pcre2_jit_match_8
local free_code, info = library.pcre2_code_free_8, library.pcre2_pattern_info_8

local CONFIG_VERSION, JIT_COMPLETE, NO_UTF_CHECK = 11, 1, 0x40000000
local CAPTURE_COUNT, NAME_COUNT, NAME_ENTRY_SIZE, NAME_TABLE = 4, 17, 18, 19
local K_IN_LOOKAROUND, ALLOW_K_IN_LOOKAROUND = 199, 0x40
local HEAP_LIMIT_KIB, DFA_WORKSPACE, TEXT_BYTES = 256 * 1024, 100, 256
-- Offsets are read by their lower halves, which spares LuaJIT's interpreter 64-bit objects.
local STRIDE = ffi.sizeof "size_t" / 4

local number, offset, address = ffi.new "int[1]", ffi.new "size_t[1]", ffi.new "const uint8_t *[1]"
local text, workspace = ffi.new("char[?]", TEXT_BYTES), ffi.new("int[?]", DFA_WORKSPACE)
local context = ffi.gc(library.pcre2_match_context_create_8(nil),
    library.pcre2_match_context_free_8)
library.pcre2_set_heap_limit_8(context, HEAP_LIMIT_KIB)

local shared = {}
host.unrestored[shared] = true

local function make_room(groups)
    local data = library.pcre2_match_data_create_8(groups + 1, nil)
    shared.groups, shared.data = groups, ffi.gc(data, library.pcre2_match_data_free_8)
    shared.offsets = library.pcre2_get_ovector_pointer_8(data)
end
make_room(31)

local function count(code, what)
    info(code, what, number)
    return number[0]
end

library.pcre2_config_8(CONFIG_VERSION, text)
local backend = { name = "PCRE2 " .. string.match(ffi.string(text), "%S+") }

-- Only versions from 10.38 on refuse `\K` in a lookaround, and only they know this option.
local function compile_leniently(source, flags)
    local settings = library.pcre2_compile_context_create_8(nil)
    library.pcre2_set_compile_extra_options_8(settings, ALLOW_K_IN_LOOKAROUND)
    local code = library.pcre2_compile_8(source, #source, flags, number, offset, settings)
    library.pcre2_compile_context_free_8(settings)
    return code
end

-- `detail` says whether to enter the compiled code directly. That saves checks which PCRE 8 does
-- not make, but also those for UTF-8 and for the limits that a pattern can set.
function backend.compile(regex)
    local options = regex.options
    local source = translated(regex.pattern, options)
    local code = library.pcre2_compile_8(source, #source, options.flags, number, offset, nil)
    if code == nil and number[0] == K_IN_LOOKAROUND then
        code = compile_leniently(source, options.flags)
    end
    if code == nil then
        library.pcre2_get_error_message_8(number[0], text, TEXT_BYTES)
        return old.compile_error(number[0], ffi.string(text), source, tonumber(offset[0]))
    end
    regex.code, regex.groups = code, count(code, CAPTURE_COUNT)
    regex.detail = options.jit and library.pcre2_jit_compile_8(code, JIT_COMPLETE) == 0
        and not options.utf and not string.find(source, "(*", 1, true)
    if regex.groups > shared.groups then make_room(regex.groups) end
    local names = count(code, NAME_COUNT)
    if names > 0 then
        info(code, NAME_TABLE, address)
        regex.names = read_names(address[0], names, count(code, NAME_ENTRY_SIZE))
    end
end

function backend.guard(regex) ffi.gc(regex.code, free_code) end

function backend.release(regex)
    if regex.lifetime ~= "brief" then ffi.gc(regex.code, nil) end
    free_code(regex.code)
end

function backend.run(regex, subject, start)
    local flags, result = regex.options.unchecked and NO_UTF_CHECK or 0, nil
    if regex.options.dfa then
        result = library.pcre2_dfa_match_8(regex.code, subject, #subject, start, flags, shared.data,
            context, workspace, DFA_WORKSPACE)
    elseif regex.detail then
        result = jit_match(regex.code, subject, #subject, start, 0, shared.data, context)
    else
        result = match(regex.code, subject, #subject, start, flags, shared.data, context)
    end
    return result >= -1 and result or old.match_error(result)
end

function backend.span(group)
    local offsets, at = shared.offsets, 2 * STRIDE * group
    return offsets[at], offsets[at + STRIDE]
end

function backend.set_jit_stack(least, most)
    local stack = library.pcre2_jit_stack_create_8(least, most, nil)
    if stack == nil then return false end
    library.pcre2_jit_stack_assign_8(context, nil, stack)
    shared.stack = ffi.gc(stack, library.pcre2_jit_stack_free_8)
    return true
end

return backend
