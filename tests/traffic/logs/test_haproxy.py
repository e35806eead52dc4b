import pytest

from tests.traffic.logs.samples import HAPROXY
from tests.traffic.logs.support import header, start


@pytest.mark.parametrize(
    ("logged", "request_line", "assumed", "truncated"),
    [
        (b'"GET https://h.example/a#23b HTTP/2.0"', b"GET /a#b HTTP/2.0", [], []),
        (b'"GET http://h.example/a HTTP/1.1"', b"GET http://h.example/a HTTP/1.1", [], []),
        (rb"\"GET /a\n HTTP/1.0\"", rb"GET /a\n HTTP/1.0", [], []),
        (b'"GET /a HTTP/1.0', b"GET /a HTTP/1.0", [], []),
        (b'"GET /a HTT', b"GET /a HTTP/1.1", ["version"], []),
        (b'"GET /a#2', b"GET /a HTTP/1.1", ["version"], ["uri"]),
        (b'"GET https://h.example/a"', b"GET /a HTTP/1.1", ["version"], ["uri"]),
    ],
)
def test_requests(load, logged, request_line, assumed, truncated):
    (exchange,), _ = load(HAPROXY.partition(b"{")[0] + logged)
    assert start(exchange) == request_line
    assert [
        part for part in exchange.provenance.assumed if "header" not in part and part != "time"
    ] == assumed
    assert list(exchange.provenance.truncated) == truncated
    assert (header(exchange, "host") == (b"h.example", "recorded")) == (b"//" in logged)


def test_captures_are_named_by_the_shape_of_their_column(load):
    rows = [b"Mozilla/5.0 (X11|text/html|https://a.example/", b"curl/8||", b"' or 1|x|http://b/"]
    log = b"".join(HAPROXY.replace(b"shop.example|curl/8.0", row + b"} {nginx") for row in rows)
    (cut, bare, odd), recording = load(log)
    assert header(cut, "user-agent") == (b"Mozilla/5.0 (X11", "truncated")
    assert header(bare, "referer") == (None, "recorded")
    assert header(odd, "user-agent") == (b"' or 1", "recorded")
    assert "number 1 is User-Agent, number 3 is Referer" in recording.notes[0]


def test_ipv6_a_captured_cookie_and_a_time_without_a_zone(load):
    line = HAPROXY.replace(b"203.0.113.7", b"2001:db8::1").replace(b" - - -", b" sid=a#22 - -")
    (exchange,), _ = load(line)
    assert (exchange.client, exchange.client_port) == ("2001:db8::1", 5000)
    assert header(exchange, "cookie") == (b'sid=a"', "truncated")
    assert exchange.mark("time") == "assumed"
