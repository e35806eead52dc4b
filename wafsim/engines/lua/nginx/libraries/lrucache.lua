-- Makes `resty.lrucache`, on the recording's clock.
local host = ...
local recency = host.import "nginx/libraries/recency"
local time, type = host.time, type

local methods = {}

function methods.count(cache) return cache.map.count end
function methods.capacity(cache) return cache.map.capacity end
function methods.delete(cache, key) return recency.delete(cache.map, key) end
function methods.flush_all(cache) cache.map = recency.new(cache.map.capacity) end

-- An entry that has expired stays, and its value comes second.
function methods.get(cache, key)
    local entry = cache.map.entries[key]
    if not entry or entry.value == nil then return nil end
    recency.use(cache.map, key)
    if entry.expiry and entry.expiry < time.now then return nil, entry.value, entry.flags end
    return entry.value, nil, entry.flags
end

function methods.set(cache, key, value, seconds, flags)
    local entry = recency.set(cache.map, key, value)
    entry.expiry = seconds and time.now + seconds or false
    entry.flags = type(flags) == "number" and flags >= 0 and math.floor(flags) % 2 ^ 32 or 0
end

function methods.get_keys(cache, most, keys)
    local count = 0
    most, keys = most ~= 0 and most or math.huge, keys or {}
    for entry in recency.entries(cache.map) do
        if count >= most then break end
        keys[count + 1], count = entry.key, count + 1
    end
    keys[count + 1] = nil
    return keys
end

return function()
    local lrucache = { _VERSION = "0.13" }
    local cache_type = { __index = lrucache }
    for name, method in pairs(methods) do lrucache[name] = method end
    function lrucache.new(size)
        if size < 1 then return nil, "size too small" end
        return setmetatable({ map = recency.new(size) }, cache_type)
    end
    return lrucache
end
