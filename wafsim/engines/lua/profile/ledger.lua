-- Divides the time that a request took without marks among the accounts that it touched with them.
--
-- Calls are timed well, but marks slow the lines between them. So the lines get what the calls
-- leave, within bounds, and then all are scaled to the total.
local host = ...
local ffi = host.ffi
local max, min = math.max, math.min

local LEAST_LINE_WEIGHT, MOST_LINE_WEIGHT = 0.05, 1.5
local LEAST_NS = 1

local books = { accounts = {}, owners = {}, reading_ns = 0, room = 0 }
host.unrestored[books] = true

local ledger = {}

local function net_ns(account)
    return max(account.ns - account.readings * books.reading_ns, account.readings * LEAST_NS)
end

local function weights(touched, total_ns)
    local calls_ns, lines_ns = 0, 0
    for _, account in ipairs(touched) do
        if account.is_line then
            lines_ns = lines_ns + net_ns(account)
        else
            calls_ns = calls_ns + net_ns(account)
        end
    end
    local line_weight = (total_ns - calls_ns) / lines_ns
    line_weight = min(max(line_weight, LEAST_LINE_WEIGHT), MOST_LINE_WEIGHT)
    local scale = total_ns / (calls_ns + line_weight * lines_ns)
    return scale, scale * line_weight
end

local function book(account, ns)
    books.accounts[account] = true
    account.total_ns = account.total_ns + ns
    account.total_calls = account.total_calls + account.calls
    account.total_size = account.total_size + account.size
end

local function packed(order, times)
    if #order > books.room then
        books.room = 2 * #order
        books.numbers, books.times = ffi.new("int32_t[?]", books.room), ffi.new("int64_t[?]", books.room)
    end
    for index, owner in ipairs(order) do
        books.numbers[index - 1], books.times[index - 1] = owner, times[owner]
    end
    if #order == 0 then return "", "" end
    return ffi.string(books.numbers, 4 * #order), ffi.string(books.times, 8 * #order)
end

function ledger.set_reading_ns(ns) books.reading_ns = ns end

-- Returns the numbers of the rules that ran, and the time of each, as arrays of C.
function ledger.divide(touched, total_ns, is_booked)
    local call_scale, line_scale = weights(touched, total_ns)
    local order, times = {}, {}
    for _, account in ipairs(touched) do
        local owner, ns = account.owner, net_ns(account)
        if owner >= 0 and account.readings > 0 then
            ns = ns * (account.is_line and line_scale or call_scale)
            if not times[owner] then order[#order + 1] = owner end
            times[owner] = (times[owner] or 0) + ns
            if is_booked then book(account, ns) end
        end
    end
    for index = 1, is_booked and #order or 0 do
        local owner = order[index]
        local sums = books.owners[owner] or { evaluations = 0, squares = 0 }
        sums.evaluations, sums.squares = sums.evaluations + 1, sums.squares + times[owner] ^ 2
        books.owners[owner] = sums
    end
    return packed(order, times)
end

-- A line for each account since the last call: rule, step, calls, size, ns, and the rule's
-- evaluations and sum of squares.
function ledger.take()
    local rows = {}
    for account in pairs(books.accounts) do
        local sums = books.owners[account.owner]
        rows[#rows + 1] = string.format("%d %s %d %d %d %d %.17g", account.owner, account.step,
            account.total_calls, account.total_size, account.total_ns, sums.evaluations, sums.squares)
        account.total_ns, account.total_calls, account.total_size = 0, 0, 0
    end
    books.accounts, books.owners = {}, {}
    return table.concat(rows, "\n")
end

return ledger
