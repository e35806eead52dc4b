-- `m`, the `md5` module and uploaded files. `api.py` is their other half.
local host = ...
local priced = host.import("modsecurity/stopwatch").priced
local getvar, getvars, more_values = priced "getvar", priced "getvars", priced "more_values"
local setvar, md5, md5_loaded = priced "setvar", priced "md5", priced "md5_loaded"
local upload = priced "upload"
local checks = host.import "sandbox/checks"
local type, select, unpack, text = type, select, unpack, checks.text

local function steps_of(steps, name)
    if type(steps) == "string" then return steps end
    if type(steps) ~= "table" then return end
    local names = {}
    for at = 1, rawlen and rawlen(steps) or #steps do
        names[at] = text(rawget(steps, at), 2, name)
    end
    return unpack(names)
end

local function append(list, ...)
    local page, count = { ... }, #list
    for at = 1, #page, 2 do
        count = count + 1
        list[count] = { name = page[at], value = page[at + 1] }
    end
end

local function listed(count, ...)
    local list = {}
    append(list, ...)
    while #list < count do append(list, more_values()) end
    return list
end

local function new_m(is_apache)
    local m = {}

    function m.log(level, message)
        checks.integer(level, 1, "log")
        text(message, 2, "log")
    end

    -- For a missing value, both versions return nothing at all, which is not the same as nil.
    function m.getvar(name, steps)
        local value = getvar(text(name, 1, "getvar"), steps_of(steps, "getvar"))
        if value then return value end
    end

    function m.getvars(name, steps)
        return listed(getvars(text(name, 1, "getvars"), steps_of(is_apache and steps, "getvars")))
    end

    function m.setvar(...)
        local name, value = ...
        if select("#", ...) == 2 then
            value, name = text(value, 2, "setvar"), text(name, 1, "setvar")
            if not is_apache or string.find(name, ".", 1, true) then
                local is_set = setvar(name, value)
                if is_set and is_apache then return value end
                return
            end
        end
        -- ModSecurity 2 returns -1 here, which Lua 5.1 takes for a yield: the script ends.
        if is_apache then error("m.setvar takes a name with a collection and one value", 0) end
    end

    return m
end

local function hexadecimal(character) return string.format("%02x", string.byte(character)) end

local function new_md5()
    md5_loaded()
    local module = {}
    for _, name in ipairs { "crypt", "decrypt", "exor" } do
        module[name] = host.missing("md5." .. name)
    end
    function module.sum(message) return (md5(text(message, 1, "sum"))) end
    -- In Lua, as in lua-md5, where this takes ten times as long as the hash of a short text.
    function module.sumhexa(message)
        return (string.gsub(md5(text(message, 1, "sum")), ".", hexadecimal))
    end
    return module
end

local function uploaded(name)
    return type(name) == "string" and string.find(name, "^upload%-") and upload(name) or nil
end

return function(is_apache)
    host.import "sandbox/memory_files"(uploaded)
    local globals = host.globals
    globals.m = new_m(is_apache)
    host.modules.md5, host.modules["md5.core"] = new_md5, new_md5
    if is_apache then
        globals.package.loaded.m = globals.m
    else
        -- Scripts try this with pcall, for ModSecurity 2's sake. It deserves no note.
        function host.modules.m() error("module 'm' not found", 0) end
    end
end
