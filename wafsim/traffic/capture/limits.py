"""The limits on packets and connections. docs/captures.md says what happens at each."""

from wafsim.traffic.limits import MIB

MAX_PACKET_BYTES = 16 * MIB
MAX_INTERFACES = 65_536
MAX_STREAM_BYTES = 16 * MIB
MAX_BUFFERED_BYTES = 256 * MIB
MAX_OPEN_CONNECTIONS = 20_000
MAX_CLOSED_CONNECTIONS = 10_000
MAX_SEQUENCE_JUMP_BYTES = 64 * MIB
MAX_QUEUED_REQUESTS = 10_000
MAX_QUEUED_BYTES = 64 * MIB

# Seconds on the capture's clock
REORDER_SECONDS = 2
RETRANSMIT_SECONDS = 60
IDLE_SECONDS = 300
