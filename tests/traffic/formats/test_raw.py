import random
import textwrap

import pytest

from tests.traffic.fuzzing import ROUNDS, count_exchanges, damaged
from tests.traffic.support import LOG_LINE, outline, request, skips, truth
from wafsim.model.errors import WafsimError
from wafsim.traffic import limits

HEAD = b"POST /cart?a=1 HTTP/1.1\r\nHost: shop.example\r\nContent-Length: 5\r\n\r\n"
HEADERS = ((b"Host", b"shop.example"), (b"Content-Length", b"5"))
POST = (b"POST", b"/cart?a=1", b"HTTP/1.1", HEADERS, b"qty=2")
PARTS = b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--\r\n'
REPORT = b"""This is blocked since Monday:

```http
POST /cart?a=1 HTTP/1.1
Host: shop.example
Content-Length: 5

qty=2
```

And this one too, after `GET / HTTP/1.1` went through.

> GET /two HTTP/1.1
> Host: shop.example

Thanks!
"""
CURL = b"""*   Trying 127.0.0.1:80...
> POST /cart HTTP/2
> Host: shop.example
> content-length: 5
>\x20
} [5 bytes data]
* We are completely uploaded and fine
< HTTP/2 100\x20
<\x20
< HTTP/2 403\x20
< server: nginx
<\x20
* Connection #0 to host shop.example left intact
"""


def post(body, *headers):
    return b"\r\n".join([b"POST / HTTP/1.1", b"Host: a", *headers, b"", body])


def test_the_truth_written_out_as_it_was_sent_is_read_back(load):
    sent = [each for each, _ in truth()]
    text = b""
    for method, uri, version, headers, body in sent:
        if (b"Transfer-Encoding", b"chunked") in headers:
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        lines = [b" ".join((method, uri, version)), *map(b": ".join, headers), b"", body]
        text += b"\r\n".join(lines)
    exchanges, recording = load(text, strict=True)
    assert [request(exchange) for exchange in exchanges] == sent
    assert (recording.format, recording.warnings) == ("raw-http", [])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.replace(b"\r\n", b"\n") + b"\n",
        lambda text: text.replace(b"\r\n", b"\r"),
        lambda text: b"\xef\xbb\xbf\r\n\r\n" + text + b"\r\n\r\n\r\n",
        lambda text: text.decode().encode("utf-16"),
        lambda text: textwrap.indent(text.decode(), "    ").encode(),
        lambda text: textwrap.indent(text.decode(), "> ", lambda _: True).encode() + b"\n",
        lambda text: b"### Add to cart\n# a remark\n" + text + b"\n###\n",
    ],
)
def test_however_it_was_saved(load, save):
    [exchange], _ = load(save(HEAD + b"qty=2"), strict=True)
    assert request(exchange) == POST
    assert not exchange.provenance.truncated


def test_a_bug_report_gives_its_requests_and_counts_its_prose(load):
    exchanges, recording = load(REPORT)
    assert [(each.uri, each.body, each.position.number) for each in exchanges] == [
        (b"/cart?a=1", b"qty=2", 4),
        (b"/two", b"", 13),
    ]
    assert skips(recording) == [("the text is no part of a request or response", 1, 3)]
    with pytest.raises(WafsimError, match=r"input:1: the text is no part"):
        load(REPORT, strict=True)


def test_curl_shows_the_response_but_no_body(load):
    [exchange], _ = load(CURL, strict=True)
    assert outline([exchange]) == [(b"/cart", 403)]
    assert (exchange.version, exchange.mark("body")) == (b"HTTP/2", "truncated")


def test_a_response_goes_with_the_request_above_it(load):
    answer = b"HTTP/1.1 500 Oops\nContent-Encoding: gzip\nContent-Length: 90\n\nSQL error\n\n"
    exchanges, recording = load(b"GET /a HTTP/1.1\n\nGET /b HTTP/1.1\n\n" + answer + answer)
    assert outline(exchanges) == [(b"/a", None), (b"/b", 500)]
    assert exchanges[1].response.body == b"SQL error"
    assert exchanges[1].response.headers == ((b"Content-Length", b"90"),)
    assert exchanges[1].mark("response.body") == "truncated"
    assert skips(recording) == [("the response follows no request", 11, 1)]


@pytest.mark.parametrize("length", [b"Content-Length: %d" % len(PARTS), b"X: y"])
def test_a_multipart_body_gets_its_line_ends_back(load, length):
    text = post(PARTS, b"Content-Type: multipart/form-data; boundary=b", length)
    [exchange], _ = load(text.replace(b"\r\n", b"\n"))
    assert (exchange.body, exchange.mark("body")) == (PARTS, "recorded")


def test_a_body_that_fits_its_length_may_hold_anything(load):
    for body in (b"x\r\n\r\nGET /smuggled HTTP/1.1\r\n\r\n", LOG_LINE, b"\0\xff\n```\n"):
        [exchange], _ = load(post(body, b"Content-Length: %d" % len(body)))
        assert exchange.body == body


def test_an_edited_body_is_kept_whole_and_reported(load):
    [short, long], recording = load(HEAD + b"q=\n\n" + HEAD + b"qty=2 or 1=1\n")
    assert (short.body, short.mark("body")) == (b"q=", "truncated")
    assert (long.body, long.mark("body"), long.headers) == (b"qty=2 or 1=1", "recorded", HEADERS)
    assert "longer than their Content-Length: 1." in recording.warnings[0]


def test_what_a_client_would_add_is_marked(load):
    [exchange], _ = load(b"POST https://shop.example:8443/a?b\nContent-Type: text/x\n\nhello\n")
    headers = dict(exchange.headers)
    assert (exchange.uri, headers[b"Host"]) == (b"/a?b", b"shop.example:8443")
    assert (exchange.body, headers[b"Content-Length"]) == (b"hello", b"5")
    assert exchange.provenance.assumed == {"version", "header:content-length"}


def test_malformed_requests_stay_as_they_are(load):
    text = b"gEt /a b\xff?c=' HTTP/1.7\nHost : a\nno colon\nX: 1\n  2\nX: 3"
    [exchange], recording = load(text)
    headers = ((b"Host ", b"a"), (b"no colon", b""), (b"X", b"1 2"), (b"X", b"3"))
    assert request(exchange) == (b"gEt", b"/a b\xff?c='", b"HTTP/1.7", headers, b"")
    assert "without a Host header" in recording.notes[0]


def test_chunks_are_joined(load):
    chunked = post(b"2\nab\n1\nc\n0\n\n", b"Transfer-Encoding: chunked")
    [whole, cut], _ = load(chunked + chunked[:-6])
    assert [(each.body, each.mark("body")) for each in (whole, cut)] == [
        (b"abc", "recorded"),
        (b"ab", "truncated"),
    ]


def test_limits_cut_a_request_and_reading_goes_on(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HEADER_LINES", 3)
    monkeypatch.setattr(limits, "MAX_REQUEST_BODY_BYTES", 4)
    [first, _], _ = load(post(b"abc\ndef\n\n", *[b"X: y"] * 5) + b"GET / HTTP/1.1\n")
    assert (len(first.headers), first.body) == (4, b"abc")
    assert first.provenance.truncated == {"headers", "body"}


def test_damaged_text(load):
    chance = random.Random(1)
    seeds = [REPORT, CURL, post(b"2\nab\n0\n\n", b"Transfer-Encoding: chunked") + HEAD + b"qty=2"]
    assert sum(count_exchanges(load, damaged(chance.choice(seeds), chance)) for _ in range(ROUNDS))
