-- `ngx.var`: built-in variables, families such as `arg_*`, and those that a script assigns.
local host = ...
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local header_list = host.import "nginx/api/header_list"
local current, copied, first = state.current, state.copied, header_list.first
local lower, sub, find, byte = string.lower, string.sub, string.find, string.byte

local MOST_NAMES_KEPT = 1000
local SPACE, COMMA, SEMICOLON, EQUALS = byte(" ,;=", 1, 4)
local builtin

local function argument(request, variable)
    state.read.uri = true
    local query, from = request.args, 1
    if not query then return nil end
    local wanted = variable.key
    repeat
        local ending, equals = find(query, "&", from, true), from + #wanted
        if byte(query, equals) == EQUALS and lower(sub(query, from, equals - 1)) == wanted then
            return sub(query, equals + 1, ending and ending - 1 or -1)
        end
        from = ending and ending + 1
    until not from
    return nil
end

local function after_spaces(text, place)
    while byte(text, place) == SPACE do place = place + 1 end
    return place
end

-- In nginx a comma can start a cookie, but only a semicolon ends a value.
local function cookie_in(text, wanted)
    local place, last = 1, #text
    while place <= last do
        if lower(sub(text, place, place + #wanted - 1)) == wanted then
            place = after_spaces(text, place + #wanted) + 1
            if byte(text, place - 1) == EQUALS then
                place = after_spaces(text, place)
                return sub(text, place, (find(text, ";", place, true) or 0) - 1)
            end
        end
        while place <= last and byte(text, place) ~= SEMICOLON and byte(text, place) ~= COMMA do
            place = place + 1
        end
        place = after_spaces(text, place + 1)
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
end

local function sent_header(_, variable) return first(state.response.headers, variable.header) end
local function not_yet_known() return nil end

local function undefined(_, variable)
    state.note(variable.note)
    return nil
end

local FAMILIES = {
    arg_ = argument, cookie_ = cookie, http_ = header, sent_http_ = sent_header,
    upstream_ = not_yet_known,
}

local function parsed(name)
    local variable = { name = name, get = builtin[name] }
    if variable.get then return variable end
    for prefix, getter in pairs(FAMILIES) do
        if sub(name, 1, #prefix) == prefix then
            variable.get, variable.key = getter, sub(name, #prefix + 1)
            -- nginx reads a header's dashes as underscores, so a name with a dash finds none.
            variable.header = not find(name, "-", 1, true) and header_list.dashed(variable.key)
            variable.part = "header:" .. header_list.dashed(variable.key)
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
    if type(name) ~= "string" then errors.raise "bad variable name" end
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
        errors.raise('variable "' .. name .. '" not changeable')
    else
        request.assigned = request.assigned or {}
        request.assigned[name] = value
    end
end

return function(ngx)
    builtin = host.import "nginx/api/builtin_variables"(ngx)
    ngx.var = setmetatable({}, { __index = get, __newindex = set })
end
