import pytest

from tests.traffic.logs.support import header, json_lines, start
from tests.traffic.support import TRACE_LINE

GET = {"method": "GET", "uri": "/"}


@pytest.mark.parametrize(
    ("record", "request_line", "mark"),
    [
        ({"request": "PUT /a b HTTP/1.0", "uri": "/x"}, b"PUT /a b HTTP/1.0", "recorded"),
        (
            {"verb": "PUT", "request": "/a?b", "httpversion": "1.0"},
            b"PUT /a?b HTTP/1.0",
            "recorded",
        ),
        (
            {"requestMethod": "GET", "requestUri": "/%20", "uri": "/ "},
            b"GET /%20 HTTP/1.1",
            "recorded",
        ),
        ({"method": "GET", "path": "/a", "request_query": "b"}, b"GET /a?b HTTP/1.1", "recorded"),
        ({"method": "GET", "path": "/a?b", "args": "b"}, b"GET /a?b HTTP/1.1", "recorded"),
        ({"method": "GET", "path": "/a b", "args": "-"}, b"GET /a%20b HTTP/1.1", "assumed"),
        (
            {"method": "GET", "url": "https://s/a?b", "protocol": "https"},
            b"GET /a?b HTTP/1.1",
            "recorded",
        ),
        (
            {"http": {"request": {"method": "GET"}}, "url": {"original": "/a"}},
            b"GET /a HTTP/1.1",
            "recorded",
        ),
        (
            {"@fields": {"request": "GET /a HTTP/2.0"}, "message": "a"},
            b"GET /a HTTP/2.0",
            "recorded",
        ),
    ],
)
def test_spellings_of_the_request(load, record, request_line, mark):
    (exchange,), recording = load(json_lines(record))
    assert (recording.format, start(exchange)) == ("nginx-json", request_line)
    assert exchange.mark("uri") == mark


def test_spellings_of_headers(load):
    record = {
        "request": "GET / HTTP/1.1",
        "host": "10.0.0.2",
        "domain": "shop.example",
        "http_referrer": "-",
        "xff": "192.0.2.1",
        "http_x_api_key": "k",
        "http_status": 404,
        "headers": {"accept": "*/*"},
        "sent_http_server": "nginx",
        "upstream_http_server": "app",
    }
    (exchange,), _ = load(json_lines(record))
    assert [
        each
        for each in exchange.headers
        if header(exchange, each[0].lower().decode())[1] == "recorded"
    ] == [
        (b"Host", b"shop.example"),
        (b"X-Forwarded-For", b"192.0.2.1"),
        (b"X-Api-Key", b"k"),
        (b"Accept", b"*/*"),
    ]
    assert header(exchange, "referer") == (None, "recorded")
    assert (exchange.response.status, exchange.response.headers) == (404, ((b"Server", b"nginx"),))


def test_a_template_that_is_not_json(load):
    line = rb'{"request":"GET /\x22\\x41\xE9 HTTP/1.1","a":-,"b":,"c":0.1, 0.2,"status":009, "d":}'
    (exchange,), _ = load(line)
    assert (exchange.uri, exchange.response) == (b'/"\\x41\xe9', None)
    (exchange,), _ = load(b'{"status": 200.0, "request": "GET /,} HTTP/1.1", }')
    assert (exchange.uri, exchange.response.status) == (b"/,}", 200)


@pytest.mark.parametrize(
    ("record", "name"),
    [
        (GET, "trace"),
        (GET | {"status": 200, "time": 1, "client": "::1", "duration": 3, "note": "a"}, "trace"),
        (GET | {"headers": [], "remote_addr": "::1", "http_user_agent": "a"}, "trace"),
        (GET | {"user_agent": "a", "message": "b"}, "trace"),
        (GET | {"status": 200, "remote_addr": "::1"}, "nginx-json"),
        (GET | {"status": 200, "time": "2026-12-25T05:10:04Z"}, "nginx-json"),
        (GET | {"user_agent": "a", "ip": "::1"}, "nginx-json"),
    ],
)
def test_a_trace_stays_a_trace(load, record, name):
    assert load(json_lines(record))[1].format == name


def test_a_trace_with_one_bad_value_stays_a_trace(load):
    bad = GET | {"status": 200, "time": "2026-12-25T05:10:04Z"}
    exchanges, recording = load(json_lines(bad) + TRACE_LINE)
    assert (recording.format, len(exchanges), len(recording.skips)) == ("trace", 1, 1)


def test_a_body_may_be_longer_than_other_lines(load):
    body = "a" * 2_000_000
    record = {"request": "PUT / HTTP/1.1", "content_length": len(body), "request_body": body}
    (exchange,), _ = load(json_lines(record))
    assert (len(exchange.body), exchange.mark("body")) == (len(body), "recorded")
