-- `ngx.shared`, and the rows in which its content outlives the VM.
--
-- A row is a dictionary's name, a key, a list item's index or false, and then either false for
-- what was deleted, or true, the value (nil for a list), the flags and the time of expiry.
local host = ...
local state, zone = host.import "nginx/api/state", host.import "nginx/api/zone"
local dictionary = host.import "nginx/api/dictionary"

local DEFAULT_SIZE, MOST_UNDECLARED = 10 * 2 ^ 20, 100
local UNDECLARED = "The script asked for ngx.shared.%s, which --lua-shared does not declare."
local ASSUMED = "ngx.shared.%s was given 10m; --lua-shared %s=SIZE sets its size."
local DICTIONARY = { __index = dictionary.methods }
local shared = { dictionaries = {} }
local by_name, count, are_declared = {}, 0, false

local function create(name, size)
    local object = setmetatable({}, DICTIONARY)
    dictionary.zones[object], by_name[name], count = zone.new(name, size), object, count + 1
    rawset(shared.dictionaries, name, object)
    return object
end

local function undeclared(_, name)
    if type(name) ~= "string" then return nil end
    if are_declared or count >= MOST_UNDECLARED then
        state.note(string.format(UNDECLARED, name))
        return nil
    end
    state.note(string.format(ASSUMED, name, name))
    return create(name, DEFAULT_SIZE)
end
setmetatable(shared.dictionaries, { __index = undeclared })

function shared.declare(name, size)
    are_declared = true
    create(name, size)
end

local function add_changes(rows, name, storage)
    for key in pairs(storage.changed) do
        local value = storage.values[key]
        local exists = value ~= nil or key == ""
        if type(value) == "table" then value = nil end
        rows[#rows + 1] =
            { name, key, false, exists, value, storage.flags[key], storage.expires[key] }
    end
    for key, indexes in pairs(storage.changed_items) do
        local list = storage.values[key]
        for index in pairs(indexes) do
            local item = type(list) == "table" and list[index] or nil
            rows[#rows + 1] = { name, key, index, item ~= nil, item }
        end
    end
    storage.changed, storage.changed_items = {}, {}
end

-- Returns a function that gives the next row, and the number of rows.
function shared.take_changes()
    local rows, taken = {}, 0
    for name, object in pairs(by_name) do add_changes(rows, name, dictionary.zones[object]) end
    return function()
        taken = taken + 1
        return unpack(rows[taken], 1, 7)
    end, #rows
end

-- A dictionary's own row, with the empty key, comes first and empties it. Items follow their list.
function shared.restore(name, key, index, value, flags, expires)
    local storage = dictionary.zones[by_name[name] or create(name, DEFAULT_SIZE)]
    if key == "" then
        for old in zone.keys(storage) do zone.remove(storage, old) end
    elseif not index then
        if value == nil then value = { first = 1, last = 0 } end
        zone.store(storage, key, value, flags, expires, false)
    elseif storage.values[key] and zone.set_item(storage, key, index, value) then
        local list = storage.values[key]
        list.first, list.last = list.last < list.first and index or list.first, index
    end
end

return shared
