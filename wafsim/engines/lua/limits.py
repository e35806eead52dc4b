"""The limits on Lua scripts. docs/lua.md lists them."""

MAX_MEMORY_BYTES = 512 * 2**20
MAX_SOURCE_BYTES = 16 * 2**20
MAX_SNAPSHOT_BYTES = 64 * 2**20
MAX_RULES = 100_000
MAX_REMARKS = 10
