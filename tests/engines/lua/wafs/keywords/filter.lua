-- One file, no regular expressions: Lua patterns and plain keywords, and several kinds of answer.
local SPAM = { "casino", "cheap pills", "wire transfer", "union select", "<script", "/etc/passwd" }
local PROBES = { "%.git/", "%.env", "%.sql%.?%a*$", "phpinfo", "^/cgi%-bin/", "^/wp%-%a+" }

local function decoded(text)
    local function byte(hex) return string.char(tonumber(hex, 16)) end
    return (text:gsub("+", " "):gsub("%%(%x%x)", byte))
end

local function has_spam(text)
    text = text:lower()
    for index = 1, #SPAM do
        if string.find(text, SPAM[index], 1, true) then return true end
    end
end

local headers = ngx.req.get_headers()
if not headers.user_agent then return ngx.redirect("/browser-check", 307) end

for _, probe in ipairs(PROBES) do
    if ngx.var.uri:match(probe) then return ngx.exit(ngx.HTTP_NOT_FOUND) end
end

local spam = has_spam(decoded(ngx.var.request_uri))
for _, value in pairs(headers) do
    spam = spam or has_spam(type(value) == "table" and table.concat(value, ",") or value)
end
if not spam and ngx.var.request_method == "POST" then
    ngx.req.read_body()
    spam = has_spam(decoded(ngx.req.get_body_data() or ""))
end
if spam then
    ngx.status = ngx.HTTP_FORBIDDEN
    ngx.header.content_type = "text/html"
    ngx.say("<p>Refused.</p>")
    return ngx.exit(ngx.HTTP_OK)
end
