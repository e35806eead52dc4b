-- For access_by_lua_file: answers 403 at the first pattern that matches.
local cjson = require "cjson.safe"
local patterns = require "starter_patterns"

local METHODS = { GET = true, HEAD = true, POST = true, PUT = true, PATCH = true, DELETE = true,
    OPTIONS = true }
local MOST_ARGUMENTS = 1000

local function deny(reason)
    ngx.log(ngx.WARN, "denied: ", reason)
    return ngx.exit(ngx.HTTP_FORBIDDEN)
end

-- An argument is a string, `true`, or a list of those; JSON nests further.
local function inspect(value, list)
    if type(value) == "table" then
        for _, item in pairs(value) do inspect(item, list) end
    elseif type(value) == "string" then
        for _, pattern in ipairs(list) do
            if ngx.re.find(value, pattern, "isjo") then deny(pattern) end
        end
    end
end

local function inspect_arguments(arguments, problem)
    -- The rest would go unseen.
    if problem == "truncated" then deny "too many arguments" end
    inspect(arguments, patterns.values)
end

local function inspect_body(content_type)
    ngx.req.read_body()
    local body = ngx.req.get_body_data()
    if not body then
        if ngx.req.get_body_file() then deny "the body exceeds client_body_buffer_size" end
    elseif content_type:find("json", 1, true) then
        local document = cjson.decode(body)
        if document == nil then deny "broken JSON" end
        inspect(document, patterns.values)
    elseif content_type:find("urlencoded", 1, true) then
        inspect_arguments(ngx.req.get_post_args(MOST_ARGUMENTS))
    else
        for name in body:gmatch('filename="([^"]*)"') do inspect(name, patterns.uploads) end
        inspect(body, patterns.values)
    end
end

if not METHODS[ngx.req.get_method()] then deny "method" end
inspect(ngx.var.http_user_agent, patterns.agents)
inspect(ngx.var.uri, patterns.paths)
inspect(ngx.var.uri, patterns.values)
inspect_arguments(ngx.req.get_uri_args(MOST_ARGUMENTS))
for _, header in ipairs { "http_cookie", "http_referer", "http_user_agent" } do
    inspect(ngx.unescape_uri(ngx.var[header] or ""), patterns.values)
end
inspect_body((ngx.var.content_type or ""):lower())
