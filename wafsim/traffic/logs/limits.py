"""The limits of the log readers. docs/access-logs.md says what happens at each."""

from wafsim.traffic.limits import MIB

MAX_BODY_LINE_BYTES = 16 * MIB
MAX_WRAPPERS = 8
MAX_REPEATS = 1_000
MAX_LOGGED_FIELDS = 1_000
MAX_JSON_DEPTH = 4
MAX_NAME_LENGTH = 100
