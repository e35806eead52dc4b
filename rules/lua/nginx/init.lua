-- For init_by_lua_file: reads the patterns once, when nginx starts.
local home = debug.getinfo(1, "S").source:match("^@(.*/)") or "./"

local function patterns_in(name)
    local patterns = {}
    for line in assert(io.open(home .. "patterns/" .. name .. ".txt")):lines() do
        line = line:gsub("\r$", "")
        if line ~= "" and line:sub(1, 1) ~= "#" then patterns[#patterns + 1] = line end
    end
    return patterns
end

package.loaded.starter_patterns = {
    agents = patterns_in "agents",
    paths = patterns_in "paths",
    uploads = patterns_in "uploads",
    values = patterns_in "values",
}
