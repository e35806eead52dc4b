"""Each case is fed whole and byte by byte."""

import gzip
import zlib
from functools import partial

import pytest

from tests.traffic.support import outline, request
from tests.traffic.talking import talk_through
from tests.traffic.wire import OK, answer, get, post
from wafsim.traffic import limits

CHUNKED = b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
UPGRADE = b"GET /ws HTTP/1.1\r\nUpgrade: websocket\r\n\r\n"


@pytest.fixture(params=[1, 10**9], ids=["byte by byte", "whole"])
def talk(request):
    return partial(talk_through, request.param)


def test_pipelining_with_responses_that_have_no_body(talk):
    client = (
        b"HEAD /a HTTP/1.1\r\n\r\n"
        + post(b"/b", get(b"/inner"))
        + b"\r\n"
        + get(b"/c")
        + get(b"/d")
    )
    server = OK[:-2] + b"HTTP/1.1 204\r\n\r\n" + answer(304, b"x")[:-1] + answer(404, OK)
    exchanges = talk(client, server)
    assert outline(exchanges) == [(b"/a", 200), (b"/b", 204), (b"/c", 304), (b"/d", 404)]
    assert (exchanges[1].body, exchanges[3].response.body) == (get(b"/inner"), OK)
    assert not any(exchange.provenance.truncated for exchange in exchanges)


def test_interim_responses_are_passed_over(talk):
    interim = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: a\r\n\r\n"
    assert outline(talk(post(b"/", b"a"), interim + answer(201))) == [(b"/", 201)]


def test_chunks_with_extensions_and_trailers(talk):
    chunks = b"2;x=y\r\nab\r\n00A\r\n0123\r\n6789\r\n0\r\nSum: 1\r\n\r\n"
    server = b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\ntransfer-encoding: Chunked\r\n\r\n" + chunks
    first, second = talk(CHUNKED + chunks + get(b"/next"), server + answer(404))
    assert first.body == first.response.body == b"ab0123\r\n6789"
    assert first.headers == ((b"Transfer-Encoding", b"chunked"),)
    assert second.response.status == 404


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        (b"get /a b\0\xff http/1.1", (b"get", b"/a b\0\xff", b"http/1.1")),
        (b" GET\t/  HTTP/9.9 ", (b"GET", b"/", b"HTTP/9.9")),
        (b"|GET * HTTP/1.1", (b"|GET", b"*", b"HTTP/1.1")),
        (b"GET / JUNK/1.0", (b"GET", b"/", b"JUNK/1.0")),
        (b"FOO bar", (b"FOO", b"bar", b"")),
    ],
)
def test_malformed_request_lines_are_kept(talk, line, parts):
    (exchange,) = talk(line + b"\r\nHost: a\r\n\r\n", answer(400))
    assert request(exchange) == (*parts, ((b"Host", b"a"),), b"")
    assert exchange.response.status == 400


def test_http_0_9(talk):
    (exchange,) = talk(b"GET /old\r\n", b"<html>")
    assert request(exchange) == (b"GET", b"/old", b"", (), b"")
    assert (exchange.response, exchange.provenance.truncated) == (None, set())


def test_headers_are_kept_as_sent(talk):
    lines = b"hOsT : a\nX:\r\nX:  b:\rc\xff \r\nno colon\r\nLong: one\r\n\t two\r\n: v\r\n"
    (exchange,) = talk(b"GET / HTTP/1.1\n" + lines + b"\n")
    assert exchange.headers == (
        (b"hOsT ", b"a"),
        (b"X", b""),
        (b"X", b"b:\rc\xff"),
        (b"no colon", b""),
        (b"Long", b"one two"),
        (b"", b"v"),
    )


@pytest.mark.parametrize("head", [b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", CHUNKED])
def test_a_body_with_broken_framing_is_kept_up_to_the_next_request(talk, head):
    first, second = talk(head + b"q=1\r\nr=2" + get(b"/next"), OK * 2)
    assert (first.body, second.uri) == (b"q=1\r\nr=2", b"/next")


def test_a_response_without_a_length_is_whole_only_if_the_server_closed(talk):
    for ends in (True, False):
        (exchange,) = talk(get(b"/"), b"HTTP/1.0 200 OK\r\n\r\npage", ends=ends)
        assert exchange.response.body == b"page"
        assert exchange.mark("response.body") == ("recorded" if ends else "truncated")


@pytest.mark.parametrize(
    ("opening", "response"),
    [(UPGRADE, answer(101)), (b"CONNECT a:80 HTTP/1.1\r\n\r\n", b"HTTP/1.1 200 OK\r\n\r\n")],
)
def test_nothing_in_a_tunnel_is_a_request_unless_the_server_refused_it(talk, opening, response):
    (exchange,) = talk(opening + get(b"/inside"), response + OK)
    assert exchange.response.body == b""
    assert outline(talk(opening + get(b"/next"), answer(403) + OK))[1:] == [(b"/next", 200)]


def test_junk_between_requests_is_counted(talk):
    exchanges = talk(get(b"/a") + b"\x01junk\r\n" + get(b"/b"), skipped=["not an HTTP request"])
    assert [exchange.uri for exchange in exchanges] == [b"/a", b"/b"]


def test_another_protocol_is_not_searched_for_requests(talk):
    assert talk(b"EHLO mail\r\n" + get(b"/quoted"), b"220 mail\r\n") == []


def test_a_gap_in_a_body_keeps_its_start_and_the_pairing(talk):
    sent = post(b"/a", b"0123456789")
    first, second = talk([sent[:-7], 4, sent[-3:] + get(b"/b")], answer(201) + OK)
    assert (first.body, first.provenance.truncated) == (b"012", {"body"})
    assert outline([first, second]) == [(b"/a", 201), (b"/b", 200)]


def test_a_gap_in_the_headers(talk):
    first, second = talk(
        [b"GET /a HTTP/1.1\r\nHost: a\r\nCookie: s=", 9, b"x\r\n\r\n" + get(b"/b")]
    )
    assert first.headers == ((b"Host", b"a"), (b"Cookie", b"s="))
    marks = [first.mark(part) for part in ("header:host", "header:cookie", "header:accept", "body")]
    assert marks == ["recorded", "truncated", "truncated", "absent"]
    assert second.uri == b"/b"


def test_a_lost_first_request_does_not_hide_the_second(talk):
    assert outline(talk([20, get(b"/b")], b"", skipped=["missing"])) == [(b"/b", None)]


def test_limits_truncate_and_reading_goes_on(talk, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUEST_BODY_BYTES", 4)
    monkeypatch.setattr(limits, "MAX_HEAD_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_HEADER_LINES", 3)
    long_header = b"GET /b HTTP/1.1\r\nX: " + b"x" * 300 + b"\r\n\r\n"
    many_headers = b"GET /c HTTP/1.1\r\n" + b"X: 1\r\n" * 9 + b"\r\n"
    client = post(b"/a", b"123456") + long_header + many_headers + post(b"/d", b"1234")
    exchanges = talk(client + get(b"/" * 200) + get(b"/e"), skipped=["longer than"])
    assert [(each.uri, each.body, each.provenance.truncated) for each in exchanges] == [
        (b"/a", b"1234", {"body"}),
        (b"/b", b"", {"headers", "header:x"}),
        (b"/c", b"", {"headers"}),
        (b"/d", b"1234", set()),
        (b"/e", b"", set()),
    ]


def encoded(coding, body):
    return answer(200, body).replace(b"\r\n", b"\r\nContent-Encoding: %s\r\n" % coding, 1)


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        (b"GZIP", gzip.compress(b"page")),
        (b"deflate", zlib.compress(b"page")),
        (b"deflate", zlib.compress(b"page", wbits=-15)),
        (b"sdch", b"page"),
        (b"gzip", b"page"),
    ],
    ids=["gzip", "zlib", "raw deflate", "unknown", "mislabelled"],
)
def test_response_bodies_are_decompressed_where_they_can_be(talk, coding, body):
    (exchange,) = talk(get(b"/"), encoded(coding, body))
    assert (exchange.response.body, exchange.provenance.truncated) == (b"page", set())
    assert ((b"Content-Encoding", coding) in exchange.response.headers) == (body == b"page")


def test_a_response_bomb_is_cut_at_the_limit(talk, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RESPONSE_BODY_BYTES", 1000)
    (exchange,) = talk(get(b"/"), encoded(b"gzip", gzip.compress(bytes(100_000))))
    assert (exchange.response.body, exchange.mark("response.body")) == (bytes(1000), "truncated")
