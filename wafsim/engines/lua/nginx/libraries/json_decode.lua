-- JSON text to a value, or nil and lua-cjson's message. Nesting takes no stack.
local host = ...
local bytes = host.import "nginx/codecs/bytes"
local scalars = host.import "nginx/libraries/json_scalars"
local read_string, read_other, format = scalars.string, scalars.other, string.format

host.ffi.cdef 'int wafsim_strspn(const uint8_t *, const char *) asm("strspn");'
local strspn, SPACES = host.ffi.C.wafsim_strspn, " \t\r\n"

local QUOTE, COLON, COMMA, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY =
    string.byte('":,{}[]', 1, 7)
local TOKEN_NAMES = {
    [0] = "T_END", [COLON] = "T_COLON", [COMMA] = "T_COMMA", [OPEN_OBJECT] = "T_OBJ_BEGIN",
    [CLOSE_OBJECT] = "T_OBJ_END", [OPEN_ARRAY] = "T_ARR_BEGIN", [CLOSE_ARRAY] = "T_ARR_END",
}
local VALUE_NAMES = { string = "T_STRING", number = "T_NUMBER", boolean = "T_BOOLEAN" }
local IS_SPACE = bytes.map(function(_, char) return string.find(SPACES, char, 1, true) ~= nil end)

-- What may come next. A `FIRST_` may also be the bracket that closes.
local VALUE, FIRST_VALUE, KEY, FIRST_KEY = 1, 2, 3, 4
local AFTER_KEY, IN_OBJECT, IN_ARRAY, END = 5, 6, 7, 8
local EXPECTED = { "value", "value", "object key string", "object key string", "colon",
    "comma or object end", "comma or array end", "the end" }

local function unexpected(state, text, at, settings, null)
    local from = bytes.pointer(text)
    local found = TOKEN_NAMES[from[at]]
    if not found then
        local value, after, cause
        if from[at] == QUOTE then
            value, after, cause = read_string(from, at)
        else
            value, after, cause = read_other(text, from, at, settings.decode_invalid_numbers, null)
        end
        found, at = cause or VALUE_NAMES[type(value)] or "T_NULL", cause and after or at
    end
    return nil, format("Expected %s but found %s at character %d", EXPECTED[state], found, at + 1)
end

return function(text, settings, constants)
    local null, from = constants.null, bytes.pointer(text)
    if #text >= 2 and (from[0] == 0 or from[1] == 0) then
        return nil, "JSON parser does not support UTF-16 or UTF-32"
    end
    local is_lenient, deepest = settings.decode_invalid_numbers, settings.decode_max_depth
    local array_mt = settings.decode_array_with_array_mt and constants.array_mt
    -- The next value goes to `container[key]`, or `container[index]` in an array, and `after_value`
    -- is the state that follows it. `outer` holds those of the containers around.
    local top = {}
    local container, key, index, after_value = top, "", 1, END
    local at, state, outer, depth = 0, VALUE, {}, 0
    while true do
        local byte, value, after = from[at], nil, at + 1
        if byte == QUOTE and state <= FIRST_KEY then
            value, after = read_string(from, at)
            if not value then break end
            if state >= KEY then
                key, value, state = value, nil, AFTER_KEY
                if from[after] == COLON then state, after = VALUE, after + 1 end
            end
        elseif byte == COLON and state == AFTER_KEY then
            state = VALUE
        elseif byte == COMMA and state == IN_OBJECT then
            state = KEY
        elseif byte == COMMA and state == IN_ARRAY then
            state, index = VALUE, index + 1
        elseif IS_SPACE[byte] == 1 then
            if IS_SPACE[from[after]] == 1 then after = at + strspn(from + at, SPACES) end
        elseif byte == CLOSE_OBJECT and (state == IN_OBJECT or state == FIRST_KEY)
            or byte == CLOSE_ARRAY and (state == IN_ARRAY or state == FIRST_VALUE) then
            value, depth = container, depth - 1
            local slot = 4 * depth
            container, key, index, after_value = outer[slot + 1], outer[slot + 2], outer[slot + 3],
                outer[slot + 4]
        elseif state > FIRST_VALUE then
            if byte == 0 and state == END then return top[1] end
            break
        elseif byte == OPEN_OBJECT or byte == OPEN_ARRAY then
            if depth >= deepest then
                local message = "Found too many nested data structures (%d) at character %d"
                return nil, format(message, depth + 1, after)
            end
            local slot = 4 * depth
            outer[slot + 1], outer[slot + 2], outer[slot + 3], outer[slot + 4] = container, key,
                index, after_value
            container, index, depth, state, after_value = {}, 1, depth + 1, FIRST_KEY, IN_OBJECT
            if byte == OPEN_ARRAY then state, after_value = FIRST_VALUE, IN_ARRAY end
            if array_mt and byte == OPEN_ARRAY then setmetatable(container, array_mt) end
        else
            value, after = read_other(text, from, at, is_lenient, null)
            if value == nil then break end
        end
        if value ~= nil then
            rawset(container, after_value == IN_OBJECT and key or index, value)
            state = after_value
            if from[after] == COMMA and state ~= END then
                state, index, after = state == IN_OBJECT and KEY or VALUE, index + 1, after + 1
            end
        end
        at = after
    end
    return unexpected(state, text, at, settings, null)
end
