local match = ngx.re.match

local Score = {}
Score.__index = Score

function Score.new() return setmetatable({ total = 0, counted = {} }, Score) end

function Score:add(text)
    text = ngx.unescape_uri(text)
    for _, rule in ipairs(RULES) do
        if not self.counted[rule] and match(text, rule.pattern, "io") then
            self.counted[rule], self.total = true, self.total + rule.score
        end
    end
end

return Score
