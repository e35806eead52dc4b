-- `ngx.var`: built-in variables, families such as `arg_*`, and those that a script assigns.
local host = ...
local checks = host.import "sandbox/checks"
local state = host.import "nginx/api/state"
local header_list = host.import "nginx/api/header_list"
local current, copied, first = state.current, state.copied, header_list.first
local lower, sub, find, byte, bor = string.lower, string.sub, string.find, string.byte, bit.bor

local MOST_NAMES_KEPT = 1000
local SPACE, EQUALS = byte " ", byte "="
local builtin

-- Whether `text` has the name at `place`, in any case. Most places fail on one byte.
local function has_name(text, place, name)
    return (name == "" or bor(byte(text, place) or 0, 32) == bor(byte(name), 32))
        and lower(sub(text, place, place + #name - 1)) == name
end

local function argument(request, variable)
    state.read.uri = true
    local query, name, place = request.args, variable.key, 0
    if not query then return nil end
    while place do
        if byte(query, place + #name + 1) == EQUALS and has_name(query, place + 1, name) then
            return sub(query, place + #name + 2, (find(query, "&", place + 1, true) or 0) - 1)
        end
        place = find(query, "&", place + 1, true)
    end
    return nil
end

local function after_spaces(text, place)
    -- A loop would not be compiled into its caller, and there is seldom more than one space.
    if byte(text, place) ~= SPACE then return place end
    if byte(text, place + 1) ~= SPACE then return place + 1 end
    return find(text, "[^ ]", place) or #text + 1
end

-- In nginx a comma can start a cookie, but only a semicolon ends a value.
local function cookie_in(text, name)
    local place, beyond, comma, semicolon = 1, #text + 1, 0, 0
    while place < beyond do
        if has_name(text, place, name) then
            place = after_spaces(text, place + #name) + 1
            if byte(text, place - 1) == EQUALS then
                place = after_spaces(text, place)
                return sub(text, place, (find(text, ";", place, true) or 0) - 1)
            end
        end
        if comma < place then comma = find(text, ",", place, true) or beyond end
        if semicolon < place then semicolon = find(text, ";", place, true) or beyond end
        place = after_spaces(text, math.min(comma, semicolon) + 1)
    end
end

local function cookie(request, variable)
    state.read["header:cookie"] = true
    local lowered, values = request.headers.lowered, request.headers.values
    for place = 1, #lowered do
        local value = lowered[place] == "cookie" and cookie_in(values[place], variable.key)
        if value then return value end
    end
    return nil
end

local function header(request, variable)
    state.read[variable.part] = true
    return first(request.headers, variable.header)
        or request.has_own_headers and first(request.headers, variable.key) or nil
end

local function sent_header(_, variable) return first(state.response.headers, variable.header) end
local function absent() return nil end

local function undefined(_, variable)
    state.note(variable.note)
    return nil
end

local FAMILIES = {
    arg_ = argument, cookie_ = cookie, http_ = header, sent_http_ = sent_header,
    upstream_ = absent,
}

local function parsed(name)
    local variable = { name = name, get = builtin[name] }
    if variable.get then return variable end
    for prefix, getter in pairs(FAMILIES) do
        if sub(name, 1, #prefix) == prefix then
            variable.get, variable.key = getter, sub(name, #prefix + 1)
            variable.header = header_list.dashed(variable.key)
            variable.part = "header:" .. variable.header
            -- nginx reads a header's dashes as underscores, so a name with a dash finds none.
            if getter == header and find(name, "-", 1, true) then variable.get = absent end
            return variable
        end
    end
    variable.get = undefined
    variable.note = "The script read $" .. name .. ", which nginx.conf or another module would "
        .. "have to define; it was nil."
    return variable
end

-- What a name means, as nginx's table of variables tells. No value is kept.
local known = { [0] = 0 }
host.unrestored[known] = true
local function variable_named(name)
    if type(name) ~= "string" then checks.fail "bad variable name" end
    local variable = known[name]
    if not variable then
        variable = parsed(lower(name))
        if known[0] < MOST_NAMES_KEPT then known[name], known[0] = variable, known[0] + 1 end
    end
    return variable
end

local function get(_, name)
    local request = current()
    -- A number asks for a capture of the location's regular expression.
    if type(name) == "number" then return nil end
    local variable = variable_named(name)
    local assigned = request.assigned and request.assigned[variable.name]
    if assigned ~= nil then return assigned or nil end
    return copied(variable.get(request, variable))
end

local function set(_, name, value)
    local request = current()
    name, value = variable_named(name).name, value ~= nil and tostring(value)
    if name == "args" then
        request.args = value or nil
    elseif builtin[name] and name ~= "limit_rate" then
        checks.fail('variable "' .. name .. '" not changeable')
    else
        request.assigned = request.assigned or {}
        request.assigned[name] = value
    end
end

return function(ngx)
    builtin = host.import "nginx/api/builtin_variables"(ngx)
    ngx.var = setmetatable({}, { __index = get, __newindex = set })
end
