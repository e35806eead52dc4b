-- The methods of a shared dictionary. `dictionary.zones` leads from one to its storage.
local host = ...
local checks = host.import "sandbox/checks"
local errors, state = host.import "nginx/api/errors", host.import "nginx/api/state"
local zone, slabs = host.import "nginx/api/zone", host.import "nginx/api/slabs"
local fail, check_count, milliseconds = checks.fail, errors.check_count, state.milliseconds
local sweep, look_up = zone.sweep, zone.look_up

local LONGEST_KEY, DEFAULT_KEY_LIMIT = 65535, 1024
local methods, zones = {}, {}

local function zone_of(self) return zones[self] or fail 'bad "zone" argument' end

-- Returns the storage and the key as a string, or nil and what is wrong with the key.
local function located(self, key)
    local storage = zone_of(self)
    if key == nil then return nil, "nil key" end
    key = tostring(key)
    if key == "" then return nil, "empty key" end
    if #key > LONGEST_KEY then return nil, "key too long" end
    return storage, key
end

local function expiry(seconds)
    local lifetime = math.floor(seconds * 1000)
    if not (lifetime > 0) then return 0 end
    state.read.time = true
    return milliseconds() + lifetime
end

local function getter(takes_stale)
    return function(self, name)
        local storage, key = located(self, name)
        if not storage then return nil, key end
        if not takes_stale then sweep(storage) end
        local value, is_stale = look_up(storage, key)
        if value == nil or is_stale and not takes_stale then return nil end
        if type(value) == "table" then return nil, "value is a list" end
        if type(value) == "string" then value = state.copied(value) end
        local flags = storage.flags[key]
        if takes_stale then return value, flags ~= 0 and flags or nil, is_stale end
        if flags ~= 0 then return value, flags end
        return value
    end
end
methods.get, methods.get_stale = getter(false), getter(true)

-- `must_exist` is true for `replace`, false for `add` and nil for `set`.
local function store(self, name, value, seconds, flags, must_exist, may_evict)
    local storage, key = located(self, name)
    if seconds and seconds < 0 then fail 'bad "exptime" argument' end
    if not storage then return nil, key end
    local kind = type(value)
    if kind ~= "string" and kind ~= "number" and kind ~= "boolean" and kind ~= "nil" then
        return nil, "bad value type"
    end
    flags = flags and errors.c_integer(flags, 10, "set") or 0
    if value == nil and must_exist ~= nil then
        return false, "attempt to add or replace nil values", false
    end
    sweep(storage)
    local old, is_stale = look_up(storage, key)
    if must_exist == (old == nil or is_stale) then
        return false, must_exist and "not found" or "exists", false
    end
    if value == nil then
        if old ~= nil then zone.remove(storage, key) end
        return true, nil, false
    end
    local ok, has_evicted = zone.store(storage, key, value, flags, expiry(seconds or 0), may_evict)
    return ok, not ok and "no memory" or nil, has_evicted
end

local function setter(must_exist, may_evict)
    return function(self, key, value, seconds, flags)
        return store(self, key, value, seconds, flags, must_exist, may_evict)
    end
end
methods.set, methods.safe_set = setter(nil, true), setter(nil, false)
methods.add, methods.safe_add = setter(false, true), setter(false, false)
methods.replace = setter(true, true)
function methods.delete(self, key) return store(self, key) end

local function number_argument(value, name)
    return tonumber(value) or fail("bad " .. name .. " arg: number expected, got " .. type(value))
end

function methods.incr(self, name, step, initial, seconds)
    local storage, key = located(self, name)
    if not storage then return nil, key end
    step = tonumber(step) or fail "cannot convert 'nil' to 'double'"
    initial = initial and number_argument(initial, "init")
    if seconds ~= nil then
        seconds = number_argument(seconds, "init_ttl")
        if seconds < 0 then fail 'bad "init_ttl" argument' end
        if not initial then fail 'must provide "init" when providing "init_ttl"' end
    end
    sweep(storage)
    local value, is_stale = look_up(storage, key)
    if value == nil or is_stale then
        if not initial then return nil, "not found" end
        value = initial + step
        local ok, has_evicted = zone.store(storage, key, value, 0, expiry(seconds or 0), true)
        if not ok then return nil, "no memory" end
        return value, nil, has_evicted
    end
    if type(value) ~= "number" then return nil, "not a number" end
    storage.values[key], storage.changed[key] = value + step, true
    if initial then return value + step, nil, false end
    return value + step
end

function methods.ttl(self, name)
    local storage, key = located(self, name)
    if not storage then return nil, key end
    local expires = storage.expires[key]
    if not expires then return nil, "not found" end
    return expires == 0 and 0 or (expires - milliseconds()) / 1000
end

function methods.expire(self, name, seconds)
    local storage, key = located(self, name)
    if not seconds then fail 'bad "exptime" argument' end
    if not storage then return nil, key end
    if not storage.expires[key] then return nil, "not found" end
    storage.expires[key], storage.changed[key] = expiry(seconds), true
    return true
end

function methods.flush_all(self)
    local storage = zone_of(self)
    for key in zone.keys(storage) do storage.expires[key], storage.changed[key] = 1, true end
    zone.evict(storage)
end

-- The keys that have expired, or those that have not, up to a script's limit.
local function keys_by_expiry(name, have_expired, default_limit, ...)
    local self, limit = check_count(1, 2, "expecting 1 or 2 argument(s), but saw %d", ...)
    local storage = zone_of(errors.check_type(self, "table", 1, name))
    local now, keys = milliseconds(), {}
    limit = select("#", ...) == 1 and default_limit or checks.integer(limit, 2, name)
    for key in zone.keys(storage) do
        if zone.has_expired(storage, key, now) == have_expired then
            keys[#keys + 1] = key
            if #keys == limit then break end
        end
    end
    return keys, storage
end

function methods.get_keys(...)
    return (keys_by_expiry("get_keys", false, DEFAULT_KEY_LIMIT, ...))
end

function methods.flush_expired(...)
    local keys, storage = keys_by_expiry("flush_expired", true, 0, ...)
    for _, key in ipairs(keys) do zone.remove(storage, key) end
    return #keys
end

function methods.capacity(self) return zone_of(self).size end
function methods.free_space(self) return slabs.free_bytes(zone_of(self).pool) end

-- `act` gets the storage, the key, the list if there is one, and the value to push.
local function list_method(name, count, act)
    local message = "expecting " .. count .. " arguments, but only seen %d"
    methods[name] = function(...)
        local self, given_key, value = check_count(count, count, message, ...)
        if given_key ~= nil then given_key = checks.text(given_key, 2, name) end
        local storage, key = located(self, given_key)
        if not storage then return nil, key end
        if count == 3 and type(value) ~= "string" and type(value) ~= "number" then
            return nil, "bad value type"
        end
        sweep(storage)
        local list, is_stale = look_up(storage, key)
        if is_stale then list = nil end
        if list ~= nil and type(list) ~= "table" then return nil, "value not a list" end
        return act(storage, key, list, value)
    end
end

local function length(list) return list and list.last - list.first + 1 or 0 end

list_method("llen", 2, function(_, _, list) return length(list) end)

for side, ending in pairs { l = "first", r = "last" } do
    local outwards = ending == "first" and -1 or 1
    list_method(side .. "push", 3, function(storage, key, list, value)
        if not list then
            list = { first = 1, last = 0 }
            if not zone.store(storage, key, list, 0, 0, false) then return false, "no memory" end
        end
        if not zone.set_item(storage, key, list[ending] + outwards, value) then
            if length(list) == 0 then zone.remove(storage, key) end
            return nil, "no memory"
        end
        list[ending] = list[ending] + outwards
        return length(list)
    end)
    list_method(side .. "pop", 2, function(storage, key, list)
        if not list then return nil end
        local value = list[list[ending]]
        zone.set_item(storage, key, list[ending], nil)
        list[ending] = list[ending] - outwards
        if length(list) == 0 then zone.remove(storage, key) end
        return value
    end)
end

return { methods = methods, zones = zones }
