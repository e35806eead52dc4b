-- Divides the time that a request took without marks among the accounts that it touched with them.
--
-- A call is timed well. A mark slows a line by more than a reading of the clock, and by how much
-- shows only in the difference of the two totals: the median of that over recent requests is used.
local host = ...
local ffi = host.ffi
local max = math.max

local ESTIMATES_KEPT = 255
local LEAST_NS = 1

local books = {
    accounts = {}, owners = {}, room = 0, reading_ns = 0, mark_ns = 0, estimates = {},
    estimates_made = 0, order = {}, rule_ns = {}, tries = {},
}
host.unrestored[books] = true

local ledger = {}

local function net_ns(account)
    local overhead = account.is_line and books.mark_ns or books.reading_ns
    return max(account.ns - account.readings * overhead, account.readings * LEAST_NS)
end

local function learn_mark_ns(estimate)
    books.estimates_made = books.estimates_made + 1
    books.estimates[(books.estimates_made - 1) % ESTIMATES_KEPT + 1] = estimate
    if books.estimates_made < ESTIMATES_KEPT or books.estimates_made % 16 == 0 then
        local sorted = { unpack(books.estimates) }
        table.sort(sorted)
        books.mark_ns = max(sorted[math.ceil(#sorted / 2)], 0)
    end
end

-- What the net time of a call, and of a line, is multiplied by.
local function scales(touched, total_ns)
    local calls_ns, gross_ns, readings, lines_ns = 0, 0, 0, 0
    for _, account in ipairs(touched) do
        if account.is_line then
            gross_ns, readings = gross_ns + account.ns, readings + account.readings
        else
            calls_ns = calls_ns + net_ns(account)
        end
    end
    learn_mark_ns((calls_ns + gross_ns - total_ns) / readings)
    for _, account in ipairs(touched) do
        if account.is_line then lines_ns = lines_ns + net_ns(account) end
    end
    local left_ns = max(gross_ns - readings * books.mark_ns, readings * LEAST_NS)
    local scale = total_ns / (calls_ns + left_ns)
    return scale, scale * left_ns / lines_ns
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
        books.numbers = ffi.new("int32_t[?]", books.room)
        books.times = ffi.new("int64_t[?]", books.room)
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
    local call_scale, line_scale = scales(touched, total_ns)
    -- Used again, or the collector's work on them would land in the next request's intervals.
    local order, times, tries = books.order, books.rule_ns, books.tries
    for _, scratch in ipairs { order, times, tries } do table.clear(scratch) end
    local function charge(account, ns)
        local owner = account.owner
        if not times[owner] then order[#order + 1] = owner end
        times[owner] = (times[owner] or 0) + ns
        if is_booked then book(account, ns) end
    end
    for _, account in ipairs(touched) do
        if account.line then tries[account.line] = (tries[account.line] or 0) + account.calls end
    end
    for _, account in ipairs(touched) do
        local line = account.line
        -- The rest of a pattern's line is paid for each try, and so is LuaJIT's leaving a trace.
        if line and account.calls > 0 and line.request == account.request then
            charge(account.share_of_line, net_ns(line) * line_scale * account.calls / tries[line])
        end
        if account.owner >= 0 and account.readings > 0 and (tries[account] or 0) == 0 then
            charge(account, net_ns(account) * (account.is_line and line_scale or call_scale))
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
            account.total_calls, account.total_size, account.total_ns, sums.evaluations,
            sums.squares)
        account.total_ns, account.total_calls, account.total_size = 0, 0, 0
    end
    books.accounts, books.owners = {}, {}
    return table.concat(rows, "\n")
end

return ledger
