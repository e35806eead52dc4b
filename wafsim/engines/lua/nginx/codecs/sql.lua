-- Quotes a string for MySQL, as `ngx.quote_sql_str` does.
local host = ...
local bytes = host.import "nginx/codecs/bytes"

local QUOTE, BACKSLASH = string.byte("'\\", 1, 2)
local LETTERS = {
    ["\0"] = "0", ["\b"] = "b", ["\n"] = "n", ["\r"] = "r", ["\t"] = "t", ["\26"] = "Z",
    ["\\"] = "\\", ["'"] = "'", ['"'] = '"',
}
local IS_ESCAPED = bytes.map(function(_, char) return LETTERS[char] and 1 or 0 end)
local WRITTEN = bytes.map(function(_, char) return string.byte(LETTERS[char] or char) end)

return function(text)
    local to, size = bytes.scratch(2 * #text + 2), 1
    to[0] = QUOTE
    for at = 0, #text - 1 do
        local byte = bytes.at(text, at)
        to[size] = BACKSLASH
        size = size + IS_ESCAPED[byte]
        to[size], size = WRITTEN[byte], size + 1
    end
    to[size] = QUOTE
    return host.ffi.string(to, size + 1)
end
