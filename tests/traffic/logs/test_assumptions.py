import pytest

from tests.traffic.logs.support import header
from wafsim.traffic.http1.request_line import RequestLine
from wafsim.traffic.logs.assumptions import Builder, Logged
from wafsim.traffic.logs.times import Moment
from wafsim.traffic.reading import Reading

POST = RequestLine(b"POST", b"/", b"HTTP/1.1")
LENGTH = [(b"Content-Length", b"3")]


def build(**logged):
    return Builder(Reading("log")).exchange(Logged(POST, **logged), None)


@pytest.mark.parametrize(
    ("logged", "mark"),
    [
        ({"headers": LENGTH}, "absent"),
        ({"headers": LENGTH, "body": b"a=1"}, "recorded"),
        ({"headers": LENGTH, "body": b"a"}, "truncated"),
        ({"body": b"a=1"}, "recorded"),
        ({"body": b""}, "truncated"),
        ({"body": b"", "all_headers": True}, "recorded"),
    ],
)
def test_the_mark_of_a_body(logged, mark):
    assert build(**logged).mark("body") == mark


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (b"a=1", b"application/x-www-form-urlencoded"),
        (b' {"a": 1}', b"application/json"),
        (b"<a/>", b"application/xml"),
        (b"--x1\r\n", b"multipart/form-data; boundary=x1"),
    ],
)
def test_a_body_gets_the_headers_that_it_needs(body, kind):
    exchange = build(body=body)
    assert header(exchange, "content-type") == (kind, "assumed")
    assert header(exchange, "content-length") == (b"%d" % len(body), "assumed")


def test_a_body_without_a_length_was_chunked():
    exchange = build(body=b"a=1", not_sent=frozenset([b"content-length"]))
    assert header(exchange, "transfer-encoding") == (b"chunked", "assumed")
    assert header(exchange, "content-length") == (None, "recorded")


def test_nothing_is_added_to_a_complete_list_but_what_was_withheld():
    assert build(headers=LENGTH, all_headers=True).headers == tuple(LENGTH)
    exchange = build(all_headers=True, absent=frozenset(["header:user-agent", "header:cookie"]))
    assert [name for name, _ in exchange.headers] == [b"User-Agent"]
    assert (exchange.mark("header:user-agent"), exchange.mark("header:cookie")) == (
        "assumed",
        "absent",
    )


def test_one_note_names_all_that_was_assumed():
    reading = Reading("log")
    builder = Builder(reading)
    known = frozenset([b"user-agent", b"accept", b"accept-language", b"accept-encoding"])
    builder.exchange(Logged(RequestLine(b"GET", b"/", b"HTTP/2.0"), not_sent=known), None)
    exchange = builder.exchange(Logged(POST, not_sent=known, time=Moment(5, True)), None)
    reading.finish()
    headers, zone = reading.recording.notes
    assert headers.endswith(": Host, Connection, Content-Length.")
    assert (exchange.time, exchange.mark("time"), "UTC" in zone) == (5, "assumed", True)
