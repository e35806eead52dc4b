-- `ngx.re`, and the module of that name.
local host = ...
local matching, replacing = host.import "nginx/re/matching", host.import "nginx/re/replacing"
local patterns, split = host.import "nginx/re/patterns", host.import "nginx/re/splitting"

local function opt(name, value)
    if name ~= "jit_stack_size" then error("unrecognized option name", 2) end
    local refusal = patterns.set_jit_stack(value)
    if refusal then error(refusal, 2) end
end

return function(ngx)
    ngx.re = {
        find = matching.find, match = matching.match, gmatch = matching.gmatch,
        sub = replacing.sub, gsub = replacing.gsub,
    }
    host.modules["ngx.re"] = function() return { split = split, opt = opt } end
end
