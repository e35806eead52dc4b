"""A log's time field, in any of the forms that servers write, as seconds since the epoch."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from wafsim.model.trace import END_OF_YEAR_9999

_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
_CLOCK = rb"(?P<clock>\d\d:\d\d:\d\d(?:[.,]\d+)?)"
# ModSecurity 2 writes the zone west of Greenwich as --0400, or --03-30.
_ZONE = (
    rb"(?: ?(?:(?P<sign>[+-])-?(?P<hours>\d\d)(?:[:-]?(?P<minutes>\d\d))?(?: \S+)?|(?P<utc>%s)))?"
)
_ZONE %= b"Z|UTC|GMT"
_FORMS = tuple(
    re.compile(form % {b"clock": _CLOCK, b"zone": _ZONE})
    for form in (
        # 25/Dec/2026:05:10:04 +0000, and Fri, 25 Dec 2026 05:10:04 GMT
        rb"(?:\w{3}, )?(?P<day>\d\d?)[/ -](?P<month>[A-Za-z]{3})[/ -](?P<year>\d{4})[: ]"
        rb"%(clock)s%(zone)s",
        # ISO 8601, and 2026/12/25 05:10:04
        rb"(?P<year>\d{4})[/-](?P<month>\d\d)[/-](?P<day>\d\d)[T\s]%(clock)s%(zone)s",
        # Fri Dec 25 05:10:04.123456 2026
        rb"\w{3} (?P<month>[A-Za-z]{3}) +(?P<day>\d\d?) %(clock)s%(zone)s (?P<year>\d{4})",
    )
)
_COMMON_SECOND = re.compile(rb"(.{11}:\d\d:\d\d:)(?!00)([0-5]\d)( [+-]\d{4})")
_EPOCH = re.compile(rb"\d{9,19}(?:\.\d+)?(?:[eE]\+?\d\d?)?|\d\.\d+[eE]\+?\d\d?")
# Seconds below this reach the year 5138; milliseconds above it start in 1973.
_MOST_SECONDS = 10**11
_LONGEST = 64


class Moment(NamedTuple):
    """A time that was logged without a zone is taken as UTC, and has `zone_is_assumed`."""

    seconds: float
    zone_is_assumed: bool = False


def parse_time(field: bytes) -> Moment | None:
    """A bare number counts seconds, or milli-, micro- or nanoseconds, whichever is plausible."""
    return _parse(field) if len(field) <= _LONGEST else None


def parse_strftime(field: bytes, layout: str) -> Moment | None:
    try:
        moment = datetime.strptime(field.decode(), layout)
    except (ValueError, re.error):
        return None
    return _moment(moment)


@lru_cache(maxsize=1024)
def _parse(field: bytes) -> Moment | None:
    field = field.strip(b"[] ")
    if common := _COMMON_SECOND.fullmatch(field):  # A minute is worked out only once.
        minute = _parse(common[1] + b"00" + common[3])
        return minute and Moment(minute.seconds + int(common[2]))
    if _EPOCH.fullmatch(field):
        number = float(field)
        scaled = (number / unit for unit in (1, 10**3, 10**6, 10**9))
        return next((Moment(seconds) for seconds in scaled if seconds < _MOST_SECONDS), None)
    parts = next(filter(None, (form.fullmatch(field) for form in _FORMS)), None)
    if parts is None:
        return None
    zone = b"Z" if parts["utc"] else b""
    if parts["sign"]:
        zone = b"%s%s:%s" % (parts["sign"], parts["hours"], parts["minutes"] or b"00")
    try:
        month = parts["month"]
        number = int(month) if month.isdigit() else _MONTHS.index(month.lower()) + 1
        date = b"%s-%02d-%02d" % (parts["year"], number, int(parts["day"]))
        return _moment(datetime.fromisoformat((date + b"T" + parts["clock"] + zone).decode()))
    except ValueError:
        return None


def _moment(moment: datetime) -> Moment | None:
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return Moment(seconds, moment.tzinfo is None) if seconds < END_OF_YEAR_9999 else None
