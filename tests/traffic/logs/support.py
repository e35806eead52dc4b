"""Shared by the tests of access logs."""

import json

from wafsim.model.exchange import find_header

TIME = 1798175404  # 2026-12-25T05:10:04Z
# Every byte that nginx and HAProxy let through in a header, and in a target.
ANY_HEADER = b"a" + bytes(byte for byte in range(1, 256) if byte not in b"\r\n")
ANY_TARGET = b"/?" + bytes(range(33, 127)) + bytes(range(128, 256))
LOOK_ALIKES = rb'\x22 \" \\ \n #22 %22 " "x'


def header(exchange, name):
    return find_header(exchange.headers, name.encode()), exchange.mark(f"header:{name}")


def start(exchange):
    return b" ".join((exchange.method, exchange.uri, exchange.version))


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def wire(target=b"/", *headers, body=None):
    """A request on a connection of its own."""
    lines = [b"%s %s HTTP/1.1" % (b"GET" if body is None else b"POST", target)]
    lines += [b"Host: shop.example", *headers, b"Connection: close"]
    if body is not None:
        lines.append(b"Content-Length: %d" % len(body))
    return b"\r\n".join([*lines, b"", body or b""])
