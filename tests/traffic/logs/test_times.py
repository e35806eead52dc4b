import pytest

from wafsim.traffic.logs.times import Moment, parse_time


@pytest.mark.parametrize(
    ("field", "seconds"),
    [
        (b"01/Jan/1970:01:00:00 +0000", 3600),
        (b"[01/Jan/1970:04:30:00 +0330]", 3600),
        (b"31/Dec/1969:21:00:00.25 -0400", 3600.25),
        (b"31/Dec/1969:21:00:00 --0400", 3600),
        (b"31/Dec/1969:21:30:00 --03-30", 3600),
        (b"1970-01-01T02:00:00+01:00", 3600),
        (b"1970-01-01T01:00:00.500000000Z", 3600.5),
        (b"1970-01-01 02:00:00.5 +0100 CET", 3600.5),
        (b"Thu, 01 Jan 1970 01:00:00 GMT", 3600),
        (b"Thu Jan  1 01:00:00 UTC 1970", 3600),
        (b"1800000000.25", 1800000000.25),
        (b"1800000000250", 1800000000.25),
        (b"1800000000250000", 1800000000.25),
        (b"1800000000250000000", 1800000000.25),
        (b"1.80000000025e+09", 1800000000.25),
    ],
)
def test_times(field, seconds):
    assert parse_time(field) == Moment(pytest.approx(seconds, abs=1e-6, rel=0), False)


@pytest.mark.parametrize(
    "field",
    [
        b"1970-01-01T01:00:00.5",
        b"1970/01/01 01:00:00.5",
        b"01/Jan/1970:01:00:00.500",
        b"Thu Jan 01 01:00:00.500000 1970",
    ],
)
def test_a_time_without_a_zone_is_taken_as_utc(field):
    assert parse_time(field) == Moment(3600.5, zone_is_assumed=True)


@pytest.mark.parametrize(
    "field", [b"31/Feb/2026:00:00:00 +0000", b"\xff", b"0.057", b"9999-12-31T23:00:00-05:00"]
)
def test_what_is_no_time(field):
    assert parse_time(field) is None
