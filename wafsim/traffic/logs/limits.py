"""The limits of the log readers. docs/access-logs.md says what happens at each."""

MAX_WRAPPERS = 8
MAX_REPEATS = 1_000
MAX_LOGGED_FIELDS = 1_000
MAX_JSON_DEPTH = 4
