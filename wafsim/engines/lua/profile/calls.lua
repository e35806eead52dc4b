-- Puts an observer around the functions that scripts call, before any script can take them.
--
-- The observer has `mark`, and makes wrappers: `test`, `replace` and `iterate` for functions that
-- take a subject and a pattern, and `step` for the others.
local host = ...
local globals, python = host.globals, host.python

local PATTERN_FUNCTIONS = {
    string = { find = "test", match = "test", gmatch = "iterate", gsub = "replace" },
    ["ngx.re"] = {
        find = "test", match = "test", split = "test", gmatch = "iterate", gsub = "replace",
        sub = "replace",
    },
}
local STEPS = {
    string = { lower = "transformation", upper = "transformation" },
    ngx = {
        exit = "answer", redirect = "answer", say = "answer", print = "answer",
        send_headers = "answer", log = "actions",
    },
    ["ngx.req"] = {},
    ["ngx.base64"] = { decode_base64url = "transformation", encode_base64url = "transformation" },
    cjson = { decode = "transformation", encode = "transformation" },
}
STEPS["cjson.safe"] = STEPS.cjson
for name in string.gmatch([[
    escape_uri unescape_uri encode_args decode_args encode_base64 decode_base64 quote_sql_str
    md5 md5_bin sha1_bin hmac_sha1 crc32_short crc32_long]], "%S+") do
    STEPS.ngx[name] = "transformation"
end
for name in string.gmatch(
    "get_headers raw_header get_uri_args get_post_args read_body get_body_data", "%S+") do
    STEPS["ngx.req"][name] = "targets"
end

local calls = {}

-- Returns a function that gives what `make(number, id, site)` made for a pattern at a site.
function calls.rule_finder(make)
    local by_site, by_number = {}, {}
    host.unrestored[by_site], host.unrestored[by_number] = true, true
    local function ask(site, name, pattern)
        local number, id, is_own = python.pattern(site, name, tostring(pattern))
        by_number[number] = by_number[number] or make(number, id, site)
        if is_own then
            by_site[site] = by_site[site] or {}
            by_site[site][pattern] = by_number[number]
        end
        return by_number[number]
    end
    return function(site, name, pattern)
        local known = by_site[site]
        if type(pattern) ~= "string" then pattern = type(pattern) == "number" and pattern or "?" end
        return known and known[pattern] or ask(site, name, pattern)
    end
end

function calls.observe(observer)
    local wrappers = setmetatable({}, { __mode = "k" })
    host.unrestored[wrappers] = true
    local function replace(library, name, make, ...)
        local real = library[name]
        if real and not wrappers[real] then
            library[name] = make(real, ...)
            wrappers[library[name]] = true
        end
    end
    local function wrap(title, library)
        for name, step in pairs(STEPS[title] or {}) do
            replace(library, name, observer.step, title .. "." .. name, step)
        end
        for name, kind in pairs(PATTERN_FUNCTIONS[title] or {}) do
            replace(library, name, observer[kind], title .. "." .. name)
        end
        return library
    end

    wrap("string", globals.string)
    wrap("ngx", globals.ngx)
    wrap("ngx.req", globals.ngx.req)
    wrap("ngx.re", globals.ngx.re)
    for _, title in ipairs { "cjson", "cjson.safe", "ngx.base64", "ngx.re" } do
        local loader = host.modules[title]
        host.modules[title] = loader and function() return wrap(title, loader(title)) end
    end
    -- Where `pairs` does not show it.
    setmetatable(globals.string, { __index = { wafsim_mark = observer.mark } })
end

return calls
