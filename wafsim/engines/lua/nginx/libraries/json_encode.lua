-- A value to JSON text, or nil and lua-cjson's message. No script runs meanwhile.
--
-- Each `put_` returns nothing, or the message.
local host = ...
local ffi = host.ffi
local bytes = host.import "nginx/codecs/bytes"
local type, next, rawget, rawequal, format = type, next, rawget, rawequal, string.format
local byte_at, char, floor, huge = bytes.at, string.char, math.floor, math.huge

-- Beyond what the settings allow, this is what fits on LuaJIT's stack.
local DEEPEST = 2000
local QUOTE, SLASH = string.byte('"/', 1, 2)
local ESCAPES = {
    [8] = "\\b", [9] = "\\t", [10] = "\\n", [12] = "\\f", [13] = "\\r", [QUOTE] = '\\"',
    [SLASH] = "\\/", [92] = "\\\\", [127] = "\\u007f",
}
for byte = 0, 31 do ESCAPES[byte] = ESCAPES[byte] or format("\\u%04x", byte) end
local IS_ESCAPED = bytes.map(function(byte) return ESCAPES[byte] ~= nil end)
local NUMBER_FORMATS = {}
for precision = 1, 16 do NUMBER_FORMATS[precision] = "%." .. precision .. "g" end

-- lua-cjson pays for the C library's formatting, slower than LuaJIT's. Windows lacks this one.
ffi.cdef 'int wafsim_snprintf(char *, size_t, const char *, ...) asm("snprintf");'
local snprintf = ffi.os ~= "Windows" and ffi.C.wafsim_snprintf
local LONGEST_NUMBER = 32
local output, digits = host.buffer.new(), ffi.new("char[?]", LONGEST_NUMBER)

local function refusal(value, reason)
    return format("Cannot serialise %s: %s", type(value), reason)
end

local function put_string(text, settings)
    output:put '"'
    for at = 0, #text - 1 do
        local byte = byte_at(text, at)
        if IS_ESCAPED[byte] == 0 or byte == SLASH and not settings.encode_escape_forward_slash then
            output:put(char(byte))
        else
            output:put(ESCAPES[byte])
        end
    end
    output:put '"'
end

local function put_number(number, settings)
    local invalid, is_finite = settings.encode_invalid_numbers, number > -huge and number < huge
    local layout = NUMBER_FORMATS[settings.encode_number_precision]
    if is_finite and snprintf then
        output:putcdata(digits, snprintf(digits, LONGEST_NUMBER, layout, number))
    elseif is_finite or invalid == true then
        output:putf(layout, number)
    elseif invalid then
        output:put "null"
    else
        return refusal(number, "must not be NaN or Inf")
    end
end

-- The length of an array, or nil for an object; or nil and a message.
local function array_length(values, settings)
    local largest, count = 0, 0
    for key in next, values do
        if type(key) ~= "number" or key < 1 or floor(key) ~= key then return nil end
        largest, count = math.max(largest, key), count + 1
    end
    local ratio = settings.sparse_ratio
    if ratio == 0 or largest <= count * ratio or largest <= settings.sparse_safe then
        return largest
    end
    return nil, not settings.sparse_convert and refusal(values, "excessively sparse array") or nil
end

local put_value

local function put_array(values, length, settings, constants, depth)
    output:put "["
    for index = 1, length do
        if index > 1 then output:put "," end
        local failure = put_value(rawget(values, index), settings, constants, depth)
        if failure then return failure end
    end
    output:put "]"
end

local function put_key(key, settings)
    if type(key) == "string" then return put_string(key, settings) end
    if type(key) ~= "number" then return refusal(key, "table key must be a number or string") end
    output:put '"'
    local failure = put_number(key, settings)
    output:put '"'
    return failure
end

local function put_object(values, settings, constants, depth)
    local separator = ""
    output:put "{"
    for key, value in next, values do
        output:put(separator)
        local failure = put_key(key, settings)
        output:put ":"
        failure, separator = failure or put_value(value, settings, constants, depth), ","
        if failure then return failure end
    end
    output:put "}"
end

local function put_table(values, settings, constants, depth)
    if depth > settings.encode_max_depth or depth > DEEPEST then
        return "Cannot serialise, excessive nesting (" .. depth .. ")"
    end
    local marker, length, failure = getmetatable(values), nil, nil
    if rawequal(marker, constants.array_mt) then
        length = #values
    else
        length, failure = array_length(values, settings)
        if length == 0 and settings.encode_empty_table_as_object
            and not rawequal(marker, constants.empty_array_mt) then
            length = nil
        end
    end
    if length then return put_array(values, length, settings, constants, depth) end
    return failure or put_object(values, settings, constants, depth)
end

function put_value(value, settings, constants, depth)
    local kind = type(value)
    if kind == "string" then return put_string(value, settings) end
    if kind == "number" then return put_number(value, settings) end
    if kind == "table" then return put_table(value, settings, constants, depth + 1) end
    if kind == "boolean" then
        output:put(value and "true" or "false")
    elseif value == nil or rawequal(value, constants.null) then
        output:put "null"
    elseif rawequal(value, constants.empty_array) then
        output:put "[]"
    else
        return refusal(value, "type not supported")
    end
end

return function(value, settings, constants)
    output:reset()
    local failure = put_value(value, settings, constants, 0)
    if failure then return nil, failure end
    return output:tostring()
end
