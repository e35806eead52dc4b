-- Runs a script for one request, as the access phase does.
local host = ...

local ngx = { null = newproxy() }
host.globals.ngx = ngx
local handler = {}
local output, failure = {}, nil

function ngx.say(text) output[#output + 1] = tostring(text) .. "\n" end
function ngx.print(text) output[#output + 1] = text end

for _, name in ipairs { "re", "codecs", "libraries" } do host.import("nginx/" .. name .. "/install")(ngx) end

function handler.initialize(chunk)
    local ok, cause = pcall(chunk)
    return not ok and tostring(cause) or nil
end

function handler.prepare() output, failure = {}, nil end

function handler.run(chunk)
    local ok, cause = coroutine.resume(coroutine.create(chunk))
    failure = not ok and tostring(cause) or nil
end

function handler.answer() return failure and 500 or output[1] and 200 or nil, table.concat(output), failure end

return handler
