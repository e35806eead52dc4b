"""Finds the zone of a local time from the second that a transaction's unique id holds."""

import base64
import re
from collections.abc import Iterator

from wafsim.traffic.logs.times import Moment

_LIBMODSECURITY_ID = re.compile(rb"(\d{10})\d{1,3}\.\d{6}")
_APACHE_ID = re.compile(rb"[\w@-]{24,28}")
_ZONE_STEP = 15 * 60
_FARTHEST_ZONE = 14 * 3600
# A line is written when a rule matches, which is some time after the request began.
_LONGEST_DELAY = 5 * 60
_CLOCK_SLACK = 2


def with_zone(moment: Moment | None, unique_id: bytes) -> Moment | None:
    """The true moment if the id agrees with it, and otherwise the same."""
    if moment is None or not moment.zone_is_assumed:
        return moment
    for start in _starts(unique_id):
        steps, delay = divmod(moment.seconds - start + _CLOCK_SLACK, _ZONE_STEP)
        if delay <= _LONGEST_DELAY and abs(steps * _ZONE_STEP) <= _FARTHEST_ZONE:
            return Moment(moment.seconds - steps * _ZONE_STEP)
    return moment


def agrees(moment: Moment | None, unique_id: bytes) -> bool:
    return with_zone(moment, unique_id) != moment


def _starts(unique_id: bytes) -> Iterator[int]:
    if digits := _LIBMODSECURITY_ID.fullmatch(unique_id):
        yield int(digits[1])
    elif _APACHE_ID.fullmatch(unique_id):
        # mod_unique_id has had two base64 alphabets, in which "-" differs.
        for last_two, foreign in ((b"-_", b"@"), (b"@-", b"_")):
            if foreign not in unique_id:
                yield int.from_bytes(base64.b64decode(unique_id[:8], last_two)[:4])
