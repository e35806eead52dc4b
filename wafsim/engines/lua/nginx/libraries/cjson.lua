-- Makes instances of `cjson` and `cjson.safe`: lua-cjson 2.1.0, with what OpenResty's fork adds.
local host = ...
local checks = host.import "sandbox/checks"
local decode = host.import "nginx/libraries/json_decode"
local encode = host.import "nginx/libraries/json_encode"
local select, type = select, type

local LARGEST = 2 ^ 31 - 1
local SWITCH = { on = true, off = false }

local function integer(default, least, most)
    return { default = default, read = function(value, position, name)
        value = checks.integer(value, position, name)
        if value >= least and value <= most then return value end
        checks.refuse(1, name, string.format("expected integer between %d and %d", least, most))
    end }
end

local function choice(default, words)
    return { default = default, read = function(value, position, name)
        if type(value) == "boolean" then return value end
        local word = checks.text(value, position, name)
        if words[word] ~= nil then return words[word] end
        checks.refuse(position, name, "invalid option '" .. word .. "'")
    end }
end

local SETTINGS = {
    decode_array_with_array_mt = choice(false, SWITCH),
    decode_invalid_numbers = choice(true, SWITCH),
    decode_max_depth = integer(1000, 1, LARGEST),
    encode_empty_table_as_object = choice(true, SWITCH),
    encode_escape_forward_slash = choice(true, SWITCH),
    encode_invalid_numbers = choice(false, { on = true, off = false, null = "null" }),
    encode_keep_buffer = choice(true, SWITCH),
    encode_max_depth = integer(1000, 1, LARGEST),
    encode_number_precision = integer(14, 1, 16),
    sparse_convert = choice(false, SWITCH),
    sparse_ratio = integer(2, 0, LARGEST),
    sparse_safe = integer(10, 0, LARGEST),
}

-- A function that sets those of `keys` that it is given, and returns them all.
local function accessor(settings, name, keys)
    return function(...)
        if select("#", ...) > #keys then
            checks.refuse(#keys + 1, name, "found too many arguments")
        end
        local current = {}
        for position, key in ipairs(keys) do
            local value = select(position, ...)
            if value ~= nil then settings[key] = SETTINGS[key].read(value, position, name) end
            current[position] = settings[key]
        end
        return unpack(current)
    end
end

local function new(constants, is_safe)
    local cjson, settings = { _NAME = "cjson", _VERSION = "2.1.0" }, {}
    for name, value in pairs(constants) do cjson[name] = value end
    for key, setting in pairs(SETTINGS) do
        settings[key] = setting.default
        if not string.find(key, "^sparse") then cjson[key] = accessor(settings, key, { key }) end
    end
    cjson.encode_sparse_array = accessor(settings, "encode_sparse_array",
        { "sparse_convert", "sparse_ratio", "sparse_safe" })

    local function answer(result, failure)
        if not failure then return result end
        if is_safe then return nil, failure end
        checks.fail(failure)
    end

    local function decoded(text)
        local kind = type(text)
        if is_safe and kind ~= "string" and kind ~= "number" then
            return nil, "bad argument #1 to '?' (string expected, got " .. kind .. ")"
        end
        return answer(decode(checks.text(text, 1, "decode"), settings, constants))
    end

    local function encoded(value) return answer(encode(value, settings, constants)) end

    -- Tail calls, since LuaJIT does not compile a return into a function with `...`.
    function cjson.decode(...)
        if select("#", ...) ~= 1 then checks.refuse(1, "decode", "expected 1 argument") end
        return decoded(...)
    end

    function cjson.encode(...)
        if select("#", ...) ~= 1 then checks.refuse(1, "encode", "expected 1 argument") end
        return encoded(...)
    end

    function cjson.new() return new(constants, is_safe) end
    return cjson
end

return function(null)
    local constants = { null = null, empty_array = newproxy(), array_mt = {}, empty_array_mt = {} }
    host.modules.cjson = function() return new(constants, false) end
    host.modules["cjson.safe"] = function() return new(constants, true) end
end
