import pytest

from wafsim.traffic.logs.times import parse_time


@pytest.mark.parametrize(
    ("field", "seconds"),
    [
        (b"01/Jan/1970:01:00:00 +0000", 3600),
        (b"01/Jan/1970:04:30:00 +0330", 3600),
        (b"31/Dec/1969:21:00:00.25 -0400", 3600.25),
        (b"1970-01-01T02:00:00+01:00", 3600),
        (b"1970-01-01T02:00:00", None),
        (b"31/Feb/2026:00:00:00 +0000", None),
        (b"\xff", None),
    ],
)
def test_times(field, seconds):
    assert parse_time(field) == seconds
