-- The storage of one shared dictionary: expiry, eviction, and a record of what has changed.
--
-- All is in flat tables by key. `newer` and `older` link the keys in a ring by their last use,
-- which starts and ends at the empty key. A list is a table with items from `first` to `last`.
local host = ...
local slabs = host.import "nginx/api/slabs"
local milliseconds = host.import("nginx/api/state").milliseconds

local RING = ""
-- The sizes of nginx's structures on a 64-bit machine.
local ZONE_HEADER, LOG_CONTEXT, ENTRY_HEADER, LIST_HEADER, ITEM_HEADER = 80, 28, 68, 16, 21
local MOST_EVICTIONS = 30
local zone = {}

function zone.new(name, size)
    local pool = slabs.new(size)
    slabs.allocate(pool, ZONE_HEADER)
    slabs.allocate(pool, LOG_CONTEXT + #name)
    return {
        size = size, pool = pool, values = {}, flags = {}, expires = {},
        newer = { [RING] = RING }, older = { [RING] = RING },
        -- The empty key stands for the dictionary itself.
        changed = { [RING] = true }, changed_items = {},
    }
end

function zone.value_bytes(value)
    local kind = type(value)
    return kind == "string" and #value or kind == "number" and 8 or kind == "boolean" and 1
        or LIST_HEADER
end
local value_bytes = zone.value_bytes

local function unlink(self, key)
    local newer, older = self.newer[key], self.older[key]
    self.older[newer], self.newer[older] = older, newer
end

local function link(self, key)
    local newest = self.older[RING]
    self.older[key], self.newer[key], self.newer[newest], self.older[RING] = newest, RING, key, key
end

-- Stores a list's item, or with nil removes it. False if there is no room.
function zone.set_item(self, key, index, value)
    local list = self.values[key]
    if value == nil then
        slabs.free(self.pool, ITEM_HEADER + value_bytes(list[index]))
    elseif not slabs.allocate(self.pool, ITEM_HEADER + value_bytes(value)) then
        return false
    end
    local changed = self.changed_items[key] or {}
    list[index], changed[index], self.changed_items[key] = value, true, changed
    return true
end

function zone.remove(self, key)
    local value = self.values[key]
    if type(value) == "table" then
        for index = value.first, value.last do zone.set_item(self, key, index, nil) end
    end
    slabs.free(self.pool, ENTRY_HEADER + #key + value_bytes(value))
    unlink(self, key)
    self.values[key], self.flags[key], self.expires[key] = nil, nil, nil
    self.newer[key], self.older[key], self.changed[key] = nil, nil, true
end

function zone.has_expired(self, key, now)
    local expires = self.expires[key]
    return expires ~= 0 and expires <= now
end

-- Most calls first drop up to two expired entries, from among the least recently used.
local function drop_oldest_if_expired(self)
    local oldest = self.newer[RING]
    if oldest == RING or not zone.has_expired(self, oldest, milliseconds()) then return false end
    zone.remove(self, oldest)
    return true
end

function zone.sweep(self)
    if drop_oldest_if_expired(self) then drop_oldest_if_expired(self) end
end

function zone.evict(self)
    if self.newer[RING] == RING then return false end
    zone.remove(self, self.newer[RING])
    zone.sweep(self)
    return true
end

-- A key's value, and whether it is stale. This counts as a use.
function zone.look_up(self, key)
    local value = self.values[key]
    if value == nil then return nil, false end
    unlink(self, key)
    link(self, key)
    return value, zone.has_expired(self, key, milliseconds() - 1)
end

-- For a key that has its memory.
function zone.update(self, key, value, flags, expires)
    self.values[key], self.flags[key], self.expires[key] = value, flags, expires
    self.changed[key] = true
end

-- Returns whether the entry was stored, and whether others were evicted for it.
function zone.store(self, key, value, flags, expires, may_evict)
    local old, bytes, evictions = self.values[key], value_bytes(value), 0
    local involves_list = type(old) == "table" or type(value) == "table"
    if old ~= nil and (involves_list or value_bytes(old) ~= bytes) then
        zone.remove(self, key)
        old = nil
    end
    if old == nil then
        while not slabs.allocate(self.pool, ENTRY_HEADER + #key + bytes) do
            if not may_evict or evictions == MOST_EVICTIONS or not zone.evict(self) then
                return false, evictions > 0
            end
            evictions = evictions + 1
        end
        link(self, key)
    end
    zone.update(self, key, value, flags, expires)
    return true, evictions > 0
end

-- The keys, least recently used first. The present one may be removed.
function zone.keys(self)
    local upcoming = self.newer[RING]
    return function()
        local key = upcoming
        upcoming = self.newer[key]
        return key ~= RING and key or nil
    end
end

return zone
