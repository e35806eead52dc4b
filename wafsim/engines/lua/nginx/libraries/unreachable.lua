-- Modules that need more than a replay has. They load, so that a script that calls them only for
-- some requests, or only if so configured, still runs; a call fails with the function's name.
local host = ...

local REASONS = {
    ["a replay opens no socket"] = {
        "socket", "socket.core", "socket.http", "socket.unix", "ssl", "ssl.https",
        "resty.dns.resolver", "resty.http", "resty.kafka.client", "resty.kafka.producer",
        "resty.logger.socket", "resty.memcached", "resty.mysql", "resty.redis",
        "resty.upstream.healthcheck", "resty.websocket.client", "resty.websocket.server",
    },
    ["a replay runs no program"] = { "ngx.pipe", "posix", "resty.shell", "resty.signal" },
    ["scripts may only read files, by name"] = { "lfs" },
    ["a replay has no server around the script"] = {
        "ngx.balancer", "ngx.errlog", "ngx.ocsp", "ngx.process", "ngx.semaphore", "ngx.ssl",
        "ngx.upstream",
    },
}

local function stand_in(name, reason)
    return setmetatable({}, {
        __index = function(_, member)
            return host.missing(name .. "." .. tostring(member), reason)
        end,
    })
end

return function()
    for reason, names in pairs(REASONS) do
        for _, name in ipairs(names) do
            host.modules[name] = host.modules[name] or function() return stand_in(name, reason) end
        end
    end
end
