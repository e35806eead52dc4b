-- `ngx.re`, and the module of that name.
local host = ...
local checks = host.import "sandbox/checks"
local matching, replacing = host.import "nginx/re/matching", host.import "nginx/re/replacing"
local patterns, split = host.import "nginx/re/patterns", host.import "nginx/re/splitting"

local function opt(name, value)
    if name ~= "jit_stack_size" then checks.fail "unrecognized option name" end
    local refusal = patterns.set_jit_stack(checks.integer(value, 2, "opt"))
    if refusal then checks.fail(refusal) end
end

return function(ngx)
    patterns.available_backend()
    ngx.re = {
        find = matching.find, match = matching.match, gmatch = matching.gmatch,
        sub = replacing.sub, gsub = replacing.gsub,
    }
    host.modules["ngx.re"] = function() return { split = split, opt = opt } end
end
