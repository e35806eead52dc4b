"""The limits of audit and error logs. docs/audit-logs.md says what happens at each."""

from wafsim.traffic.limits import KIB, MIB

# Serial logs
MAX_LOOKAHEAD_BYTES = 32 * MIB
MAX_FAILED_LOOKAHEADS = 100
MAX_OPEN_ENTRIES = 64

# Any log
MAX_ALERTS = 10_000
MAX_WAITING_BYTES = 32 * MIB

# Concurrent logs
INDEX_SAMPLE_BYTES = 32 * KIB
MAX_STORAGE_DEPTH = 3

# Error logs
MAX_OPEN_TRANSACTIONS = 1_000
