-- Refuses a download whose link is not signed for this path, or has expired.
--
--     /downloads/report.pdf?expires=1767225600&signature=<md5 of path:expires:secret>
--
-- MD5 shows the usual shape of such a script. Use an HMAC for links that guard anything of value.
local md5 = require "md5"

local PROTECTED = "^/downloads/"
local SECRET = "change-me"

local function fault_of(path)
    local expires = m.getvar("ARGS_GET.expires")
    local signature = m.getvar("ARGS_GET.signature", "lowercase")
    if not (expires and signature and expires:find("^%d+$")) then return "is not signed" end
    if signature ~= md5.sumhexa(path .. ":" .. expires .. ":" .. SECRET) then
        return "has a wrong signature"
    end
    if tonumber(expires) < os.time() then return "has expired" end
end

function main()
    local address = m.getvar("REMOTE_ADDR") or ""
    local agent = m.getvar("REQUEST_HEADERS.User-Agent") or ""
    local visitor = md5.sumhexa(address .. " " .. agent)
    -- Later rules can count by it, as in initcol:ip=%{tx.visitor}.
    m.setvar("tx.visitor", visitor)

    local path = m.getvar("REQUEST_FILENAME", { "urlDecodeUni", "normalizePath" }) or ""
    local fault = path:find(PROTECTED) and fault_of(path)
    if not fault then return nil end
    m.log(4, "Visitor " .. visitor .. " used a link that " .. fault)
    m.setvar("tx.link_fault", fault)
    return "The link " .. fault
end
