-- A map of limited size that drops what was used longest ago. Its state is in plain tables.
--
-- The entries form a ring through `older` and `newer`, of which the map itself is one link.
local recency = {}

function recency.new(capacity)
    local map = { capacity = capacity, count = 0, entries = {} }
    map.older, map.newer = map, map
    return map
end

local function unlink(entry) entry.older.newer, entry.newer.older = entry.newer, entry.older end

local function link_as_newest(map, entry)
    local newest = map.older
    entry.older, entry.newer, newest.newer, map.older = newest, map, entry, entry
end

-- The entry, with its `key` and `value`, which now counts as the newest.
function recency.use(map, key)
    local entry = map.entries[key]
    if entry then
        unlink(entry)
        link_as_newest(map, entry)
    end
    return entry
end

function recency.delete(map, key)
    local entry = map.entries[key]
    if not entry then return false end
    unlink(entry)
    map.entries[key], map.count = nil, map.count - 1
    return true
end

function recency.set(map, key, value)
    local entry = recency.use(map, key)
    if not entry then
        entry = { key = key, value = value, older = map, newer = map }
        map.entries[key], map.count = entry, map.count + 1
        link_as_newest(map, entry)
        if map.count > map.capacity then recency.delete(map, map.newer.key) end
    end
    entry.value = value
    return entry
end

-- An iterator over the entries, from the newest on.
function recency.entries(map)
    return function(_, entry) return entry.older ~= map and entry.older or nil end, nil, map
end

return recency
