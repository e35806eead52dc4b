"""The limits on TLS. docs/captures.md says what happens at each."""

from wafsim.traffic.limits import KIB, MIB

MAX_KEYLOG_CONNECTIONS = 2_000_000
MAX_HANDSHAKE_BYTES = 256 * KIB
MAX_EARLY_DATA_BYTES = 1 * MIB
MAX_LOST_RECORDS = 256
MAX_FAILED_RECORDS = 32
