"""ModSecurity's Lua scripts, run for the native engine: `SecRuleScript`, `exec`, `@inspectFile`."""
