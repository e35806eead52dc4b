"""Lines among an audit log's entries. A container sends all its logs to one stream."""

import re

from wafsim.model.errors import Position
from wafsim.traffic.reading import Reading

NO_START = "the start of the audit log entry is missing"
_CLOCK = re.compile(rb"\d\d:\d\d:\d\d")
_PASSED_OVER = (
    "Lines of other logs among the audit log's entries were passed over: {}. To replay an access "
    "log's lines instead, give them in a file of their own."
)


def has_clock(line: bytes) -> bool:
    return _CLOCK.search(line) is not None


def pass_over(line: bytes, position: Position, reading: Reading) -> None:
    """Another log's line has a time. Anything else is damage."""
    if has_clock(line):
        count_other_log(reading)
    else:
        reading.skip("the line is not part of an audit log entry", position)


def count_other_log(reading: Reading) -> None:
    reading.count(_PASSED_OVER)
