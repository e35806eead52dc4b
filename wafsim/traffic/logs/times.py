"""A log's time field as seconds since the epoch."""

import re
from datetime import datetime
from functools import lru_cache

_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
_COMMON = re.compile(rb"(\d\d?)/(\w{3})/(\d{4}):(\d\d:\d\d:\d\d(?:\.\d+)?) ([+-]\d\d:?\d\d)")
_LONGEST = 64


def parse_time(field: bytes) -> float | None:
    """Reads `25/Dec/2026:05:10:04 +0000` and ISO 8601. A time without a zone names no moment."""
    return _parse(field) if len(field) <= _LONGEST else None


@lru_cache(maxsize=1024)
def _parse(field: bytes) -> float | None:
    try:
        if common := _COMMON.fullmatch(field):
            day, month, year, clock, zone = common.groups()
            month_number = _MONTHS.index(month.lower()) + 1
            field = b"%s-%02d-%02dT%s%s" % (year, month_number, int(day), clock, zone)
        moment = datetime.fromisoformat(field.decode())
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None
