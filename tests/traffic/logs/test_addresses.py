import pytest

from wafsim.traffic.logs.addresses import Addresses, split_addresses


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        (b"::1 - -", Addresses("::1")),
        (b"10.0.0.1 - john q doe", Addresses("10.0.0.1")),
        (b"10.0.0.1 ident frank", Addresses("10.0.0.1")),
        (b"10.0.0.1:5000 - -", Addresses("10.0.0.1", 5000)),
        (b"pc.example - john doe", Addresses("pc.example")),
        (b"unix: - -", Addresses(None)),
        (b"10.0.0.2, unknown, 10.0.0.1 - -", Addresses("10.0.0.1", forwarded=b"10.0.0.2, unknown")),
        (
            b'"10.0.0.3, 10.0.0.2" 10.0.0.1 - -',
            Addresses("10.0.0.1", forwarded=b"10.0.0.3, 10.0.0.2"),
        ),
        (b"- 10.0.0.1 - -", Addresses("10.0.0.1")),
        (b"unknown, 10.0.0.1 - -", Addresses("10.0.0.1", forwarded=b"unknown")),
        (b"shop.example 10.0.0.1 - -", Addresses("10.0.0.1", None, b"shop.example")),
        (b"shop.example:443 ::1 - a b", Addresses("::1", None, b"shop.example", 443)),
        (b"127.0.1.1:80 10.0.0.1 - -", Addresses("10.0.0.1", None, None, 80)),
        (b"_ 10.0.0.1 - -", Addresses("10.0.0.1")),
        (b"web-1  | 10.0.0.1 - -", None),
        (b"access.log:10.0.0.1 - -", None),
        (b"2026-12-25T05:10:04Z 10.0.0.1 - -", None),
        (b"", None),
    ],
)
def test_prefixes(prefix, expected):
    assert split_addresses(prefix) == expected
