-- `require` and its relatives for scripts: Lua text from their own directories, and `host.modules`.
local host = ...
local globals, python, compile = host.globals, host.python, host.compile

local STANDARD = { "_G", "bit", "bit32", "coroutine", "debug", "io", "jit", "math", "os", "string",
    "table", "utf8" }
local SEARCHED = { "/?.lua", "/?/init.lua", "/lib/?.lua", "/lualib/?.lua" }
local MOST_NAMES_KEPT = 1000
-- `module` writes to this very table, so it is emptied and not replaced.
local loaded = package.loaded

local sources, names_kept = {}, 0
local function find_source(name)
    local found = sources[name]
    if found == nil then
        local path, text = python.find_source(name)
        found = path ~= nil and { name = "@" .. path, text = text }
        if names_kept < MOST_NAMES_KEPT then sources[name], names_kept = found, names_kept + 1 end
    end
    return found
end

local function load_text(text, name, _, environment)
    if type(text) == "function" then
        local pieces = {}
        for piece in text do
            if piece == "" then break end
            pieces[#pieces + 1] = piece
        end
        text = table.concat(pieces)
    end
    local chunk, cause = compile(text, name or text, environment)
    if chunk then return chunk end
    return nil, cause
end

local function load_file(name, _, environment)
    local found = find_source(tostring(name))
    if found then return load_text(found.text, found.name, nil, environment) end
    python.complain(tostring(name))
    return nil, "cannot open " .. tostring(name) .. ": No such file or directory"
end

local function search(name, templates)
    local file = string.gsub(name, "%.", "/")
    for template in string.gmatch(templates, "[^;]+") do
        local found = find_source((string.gsub(template, "%?", function() return file end)))
        if found then return found end
    end
end

local function default_path(roots)
    local templates = {}
    for _, root in ipairs(roots) do
        for _, template in ipairs(SEARCHED) do templates[#templates + 1] = root .. template end
    end
    -- For `require "waf.rules"` in a directory named waf. Only that directory is within reach.
    templates[#templates + 1] = roots[1] .. "/../?.lua;" .. roots[1] .. "/../?/init.lua"
    return table.concat(templates, ";")
end

local function provide_extensions(allow_ffi)
    local function unsafe(name, module)
        local refuse = host.missing(name, "it leaves the sandbox; --lua-allow-ffi allows that")
        host.modules[name] = allow_ffi and function()
            host.uses_ffi = true
            return module
        end or refuse
    end
    unsafe("ffi", host.ffi)
    unsafe("string.buffer", host.buffer)
    host.modules["table.new"] = function() return table.new end
    host.modules["table.clear"] = function() return table.clear end
end

return function(roots, allow_ffi)
    local own_path = default_path(roots)
    local confined = {
        config = package.config, cpath = "", loaded = loaded, loaders = {}, path = own_path,
        preload = {}, loadlib = host.missing "package.loadlib",
    }
    function confined.seeall(module) setmetatable(module, { __index = globals }) end

    local function loader_of(name)
        if confined.preload[name] then return confined.preload[name] end
        -- A bundled copy of these would need the FFI.
        if host.modules[name] and string.find(name, "^resty%.") then return host.modules[name] end
        local found = search(name, confined.path .. ";" .. own_path)
        if not found then return host.modules[name] end
        local chunk, cause = compile(found.text, found.name)
        return chunk or error("error loading module '" .. name .. "': " .. cause, 3)
    end

    local begun = {}
    function globals.require(name)
        local module = loaded[name]
        if module then return module end
        local loader = loader_of(name)
        if not loader then
            python.note("The script asked for the module " .. name .. ", which was not found.")
            error("module '" .. name .. "' not found, neither beside the script nor in wafsim", 2)
        end
        -- Later versions of Lua let a cycle overflow the stack, and try a failed module again.
        if setfenv and loader ~= host.modules[name] then
            if begun[name] then
                error("loop or previous error loading module '" .. name .. "'", 2)
            end
            begun[name] = true
        end
        -- Under a C function, as in the real `require`: a module that yields, in `ngx.exit`, fails.
        string.gsub("", "^", function() module = loader(name) end)
        begun[name] = nil
        if module ~= nil or loaded[name] == nil then loaded[name] = module == nil or module end
        return loaded[name]
    end

    function globals.dofile(name) return assert(load_file(name))() end
    globals.load, globals.loadfile, globals.package = load_text, load_file, confined
    globals.loadstring = loadstring and load_text

    for name in pairs(loaded) do loaded[name] = nil end
    for _, name in ipairs(STANDARD) do loaded[name] = globals[name] end
    loaded.package = confined
    if jit then provide_extensions(allow_ffi) end
end
