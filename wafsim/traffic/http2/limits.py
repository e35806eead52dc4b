"""The limits on HTTP/2. docs/captures.md says what happens at each."""

from wafsim.traffic.limits import MIB

MAX_OPEN_STREAMS = 2_000
MAX_HEADER_LIST_BYTES = 1 * MIB
MAX_HEADER_TABLE_BYTES = 1 * MIB
MAX_HEADER_EXPANSION = 500
