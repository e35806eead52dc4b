-- Counts the memory of a shared dictionary as nginx's slab allocator would, if no page had gaps.
local slabs = {}

local PAGE, PAGE_RECORD, POOL_HEADER = 4096, 24, 704
-- By the size of a chunk. A page of small chunks spends some on its own bitmap.
local CHUNKS_A_PAGE = {
    [8] = 504, [16] = 254, [32] = 127, [64] = 64, [128] = 32, [256] = 16, [512] = 8, [1024] = 4,
    [2048] = 2,
}

function slabs.new(size)
    local pages = math.floor((size - POOL_HEADER) / (PAGE + PAGE_RECORD))
    local first_page = math.ceil((POOL_HEADER + pages * PAGE_RECORD) / PAGE)
    local pool = { free_pages = math.min(pages, math.floor(size / PAGE) - first_page), used = {} }
    for chunk in pairs(CHUNKS_A_PAGE) do pool.used[chunk] = 0 end
    return pool
end

-- Takes (`change` 1) or gives back (-1) a piece of memory. False if there is no room for it.
local function adjust(pool, bytes, change)
    if bytes > PAGE / 2 then
        local left = pool.free_pages - change * math.ceil(bytes / PAGE)
        if left >= 0 then pool.free_pages = left end
        return left >= 0
    end
    local chunk = 8
    while chunk < bytes do chunk = chunk * 2 end
    local used = pool.used[chunk]
    if math.min(used, used + change) % CHUNKS_A_PAGE[chunk] == 0 then
        if pool.free_pages < change then return false end
        pool.free_pages = pool.free_pages - change
    end
    pool.used[chunk] = used + change
    return true
end

function slabs.allocate(pool, bytes) return adjust(pool, bytes, 1) end
function slabs.free(pool, bytes) adjust(pool, bytes, -1) end
function slabs.free_bytes(pool) return pool.free_pages * PAGE end

return slabs
