"""`Answer.refusal` and `$uri`, against what nginx makes of the same bytes."""

import base64
import re
import socket
from dataclasses import replace
from random import Random

import pytest

from tests.engines.lua.nginx.api.support import HOST, request
from tests.engines.lua.nginx.twins import on_the_wire
from tests.needs import nginx_lua, shared
from tests.nginx import nginx_with
from wafsim.engines.lua.nginx.request import parse_request
from wafsim.model.exchange import Exchange
from wafsim.traffic import Source, Traffic

_SCRIPT = """access_by_lua_block {
    local var = ngx.var
    local seen = table.concat({ var.uri, var.request_uri, var.args or "nil", var.host }, "|")
    ngx.header.X_Seen = ngx.encode_base64(seen)
    ngx.print("<seen>", ngx.header.X_Seen)
    ngx.exit(200)
}"""


@pytest.fixture(scope="module")
def nginx():
    with nginx_with(_SCRIPT, "error_log /dev/null;", nginx_lua()) as server:
        yield server


def real_view(nginx, exchange):
    with socket.create_connection(("127.0.0.1", nginx.port), timeout=20) as connection:
        connection.sendall(on_the_wire(exchange))
        answer = b""
        while not answer:
            piece = connection.recv(2**16)
            assert piece
            answer = piece.removeprefix(b"HTTP/1.1 100 Continue\r\n\r\n")
    # nginx answers HEAD with only the headers, and HTTP/0.9 with only the body.
    if seen := re.search(rb"(?:X-Seen: |<seen>)([\w+/=]+)", answer):
        return base64.b64decode(seen[1])
    return int(re.search(rb"(?:HTTP/1.1 |<title>)(\d+)", answer)[1])


def our_view(exchange):
    view, _, refusal, _ = parse_request(exchange)
    args = b"nil" if view.args is None else view.args
    return refusal or b"|".join((view.uri, view.target, args, view.host or b""))


def check(nginx, exchanges):
    """Returns how many were refused."""
    views = [(each, our_view(each), real_view(nginx, each)) for each in exchanges]
    differing = [
        (on_the_wire(each)[:300], ours, real) for each, ours, real in views if ours != real
    ]
    assert not differing, "\n".join(map(str, differing[:20]))
    return sum(isinstance(real, int) for *_, real in views)


def test_random_targets(nginx):
    random = Random(3)
    pieces = b"/ / / / . . .. a b %2e %2f %2F %25 %3f %23 %20 %0a %00 %4 % ? # + \\ \xff ;".split()
    starts = [b"/"] * 12 + [
        b"",
        b"*",
        b"http://h",
        b"a://H.:1",
        b"http://",
        b"http://[::1]",
        b"h://a_",
    ]
    targets = (
        random.choice(starts) + b"".join(random.choices(pieces, k=random.randrange(7)))
        for _ in range(1500)
    )
    assert 200 < check(nginx, map(request, filter(None, targets))) < 1000


def test_random_hosts(nginx):
    random = Random(4)
    hosts = (bytes(random.choices(b"aaB1...::[] /_", k=random.randrange(6))) for _ in range(400))
    assert check(nginx, (Exchange(b"GET", b"/", headers=((b"Host", h),)) for h in hosts)) > 50


def test_odd_request_lines(nginx):
    methods = [b"get", b"GET1", b"M-SEARCH", b"A_B", b"TRACE", b"CONNECT", b"G\xc9T"]
    versions = [b"HTTP/1.0", b"HTTP/1.9", b"HTTP/0.9", b"HTTP/4.0", b"HTTP/1", b"http/1.1", b"1.1"]
    versions += [b"HTTP/1.1 ", b"HTTP/1.1x", b"HTTP/10.0", b"HTTP/1.1000", b"HTTP/1.00"]
    targets = [b"/a b", b"/a\tb", b"/a\x7f", b"/?a b", b" /a ", b"/\0"]
    targets += [b"/" + b"a" * size for size in (3000, 8177, 9000)]
    exchanges = [request(method=method) for method in methods]
    exchanges += [request(version=version) for version in versions]
    exchanges += [Exchange(b"GET", b"/", version) for version in versions]
    check(nginx, [*exchanges, *map(request, targets), request(method=b"POST", version=b"")])


def test_odd_headers(nginx):
    length, encoding = b"Content-Length", b"Transfer-Encoding"
    cases = [[HOST], [(length, b"0"), (encoding, b"chunked")], [(b"A" * 9000, b"")]]
    cases += [[(length, v)] for v in (b"", b"x", b"-1", b"+1", b" 0 ", b"1048576", b"1048577")]
    cases += [[(length, b"9" * digits)] for digits in (18, 19, 5000)]
    cases += [[(encoding, v)] for v in (b"CHUNKED", b"gzip", b"identity", b"gzip, chunked", b"")]
    cases += [[(name, b"v")] for name in (b"A B", b"A_B", b"", b":path", b"A\x7f", b"\xe9", b"A\t")]
    cases += [[(b"A", v)] for v in (b"a\0", b"a\rb", b"a\r\n b", b"a\r\nB: c", b"\x01\xff\t")]
    cases += [[(b"A", b"v" * size)] for size in (8187, 8188)]
    cases += [[(b"A", b"v" * 5000)] * count for count in (4, 5)]
    cases += [[(b"A", b"v")] * count for count in (900, 1100)]
    twice = b"Content-Length Content-Type Authorization Expect If-Range If-Match Range User-Agent"
    cases += [[(name, b"0"), (name.lower(), b"0")] for name in twice.split()]
    exchanges = [request(b"/", *headers) for headers in cases]
    check(nginx, exchanges + [replace(each, version=b"HTTP/1.0") for each in exchanges])


@pytest.mark.parametrize("name", ["recordings/truth.jsonl", "conformance/crs-4.28.0.jsonl"])
def test_recorded_requests(nginx, name):
    # These take more than HTTP/1 text to send, or less.
    unsendable = (b"HTTP/2", b"HTTP/2.0", b"")
    traffic = Traffic([Source(str(shared(name)))])
    exchanges = [each for each in traffic if each.version not in unsendable]
    assert check(nginx, exchanges) < len(exchanges) / 10


def test_a_refused_request_still_runs(alone):
    answer = alone.run("ngx.print(ngx.var.uri)", Exchange(b"GET", b"/../a b/%zz%41?c"))
    assert (answer.refusal, answer.body) == (400, b"/a b/%zzA")
