-- Globals, and a rule file at production's own path.
RULE_HOME = "/opt/shield/"
package.path = RULE_HOME .. "?.lua;" .. package.path
THRESHOLD, REQUESTS_ALLOWED, STRIKES = 5, 25, 6

local file = assert(io.open(RULE_HOME .. "rules.json"))
RULES = require("cjson").decode(file:read "*a")
file:close()
