-- Adds up scores, counts requests in a shared dictionary, and bans those who keep trying.
local Score, body = require "checks.score", require "checks.body"
local counters = ngx.shared.counters

local visitor = ngx.md5(ngx.var.cookie_session or ngx.var.http_user_agent or "")
local is_sampled = bit.band(ngx.crc32_short(ngx.var.request_uri), 7) == 0
if is_sampled and (counters:get("strikes" .. visitor) or 0) >= STRIKES then
    return ngx.exit(444)
end
if counters:incr("requests" .. visitor .. ngx.var.uri, 1, 0) > REQUESTS_ALLOWED then
    return ngx.exit(429)
end

local score = Score.new()
ngx.ctx.score = score
score:add(ngx.var.args or "")
score:add(body.read())
for token in ngx.re.gmatch(ngx.var.http_authorization or "", [[Basic (\S+)]], "jo") do
    score:add(ngx.decode_base64(token[1]) or "")
end
if score.total >= THRESHOLD then
    counters:incr("strikes" .. visitor, 1, 0)
    local log = io.open(RULE_HOME .. "denied.log", "a")
    if log then
        log:write(ngx.localtime(), " ", (ngx.var.uri:gsub("%c", "?")), "\n")
        log:close()
    end
    ngx.exit(406)
end
