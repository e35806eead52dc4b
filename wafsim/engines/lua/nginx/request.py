"""An exchange as nginx has parsed it by the time that an access script starts."""

import ipaddress
import re
import zlib
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from wafsim.engines.connection import Connection
from wafsim.engines.lua.nginx import refusal
from wafsim.engines.lua.nginx.target import host_name, read_target
from wafsim.model.exchange import Exchange, Headers

_PLAIN_NAME = re.compile(rb"[A-Za-z0-9-]+")
# A space on either side of a line feed. With that in front, the search is several times faster.
_PADDING = re.compile(rb"\n(?: |(?<= \n))")
_FRAMED = {b"HTTP/2": 2.0, b"HTTP/2.0": 2.0, b"HTTP/3": 3.0, b"HTTP/3.0": 3.0}
_VERSIONS = {b"HTTP/1.1": 1.1, b"HTTP/1.0": 1.0, b"": 0.9} | _FRAMED
_PADDED_VERSION = re.compile(rb"HTTP/1\.0*([01]) *")


class RequestView(NamedTuple):
    """In the order of the arguments of `handler.prepare`."""

    method: bytes
    target: bytes
    uri: bytes
    args: bytes | None
    protocol: bytes
    version: float
    line: bytes
    head: bytes
    host: bytes | None
    body: bytes
    is_chunked: bool
    is_secure: bool
    client: bytes
    packed_client: bytes
    client_port: bytes
    server: bytes
    server_port: bytes


class ParsedRequest(NamedTuple):
    """`fields` has the names and values of the headers in turn, less those that nginx ignores."""

    view: RequestView
    fields: list[bytes]
    refusal: int | None
    has_ignored_headers: bool


def parse_request(exchange: Exchange) -> ParsedRequest:
    method, protocol, sent = exchange.method, exchange.version, exchange.headers
    version = _VERSIONS.get(protocol) or _odd_version(protocol)
    is_framed = protocol in _FRAMED
    if is_framed:
        protocol, sent = b"HTTP/%.1f" % version, _with_one_cookie(sent)
    elif exchange.body and not any(_frames_body(name) for name, _ in sent):
        # No client could have sent the body without it.
        sent = (*sent, (b"Content-Length", b"%d" % len(exchange.body)))
    line = b" ".join((method, exchange.uri, protocol) if protocol else (method, exchange.uri))
    head = b"\r\n".join([line, *map(b": ".join, sent), b"\r\n"])

    fields = list(chain.from_iterable(sent))
    is_malformed = False
    keys = _plain_keys(tuple(fields[::2]))
    if keys is None or not _are_plain(fields[1::2]):
        is_malformed = any(refusal.is_malformed(name, value) for name, value in sent)
        kept = ((name, value.strip(b" ")) for name, value in sent if _PLAIN_NAME.fullmatch(name))
        fields = list(chain.from_iterable(kept))
        keys = tuple(name.lower() for name in fields[::2])
    # Backwards, so that the first of a repeated header stays.
    values = dict(zip(reversed(keys), fields[::-2], strict=True))

    target = read_target(exchange.uri)
    status = refusal.line_refusal(method, target, b"HTTP/1.1" if is_framed else protocol, line)
    if status is None and protocol:
        is_bad = is_malformed or refusal.overflows_buffers(head)
        status = 400 if is_bad else refusal.header_refusal(method, version, keys, values)

    client, client_port, server, server_port = Connection.of(exchange)
    view = RequestView(
        method,
        target.unparsed,
        target.path,
        target.query,
        protocol,
        version,
        line,
        head,
        target.host or host_name(values.get(b"host", b"")),
        exchange.body,
        b"transfer-encoding" in values,
        _is_secure(exchange),
        client,
        _packed(client),
        b"%d" % client_port,
        server,
        b"%d" % server_port,
    )
    return ParsedRequest(view, fields, status, len(keys) < len(sent))


def _is_secure(exchange: Exchange) -> bool:
    """Recordings do not say, but browsers speak HTTP/2 only over TLS."""
    if exchange.server_port is None and exchange.version in _FRAMED:
        return True
    return exchange.server_port in (443, 8443) or exchange.uri.startswith(b"https://")


def _odd_version(protocol: bytes) -> float:
    """All that counts of any other version is that it comes after 1.1."""
    padded = _PADDED_VERSION.fullmatch(protocol)
    return float(b"1." + padded[1]) if padded else 1.2


def _frames_body(name: bytes) -> bool:
    return name.lower() in (b"content-length", b"transfer-encoding")


@lru_cache(maxsize=64)
def _plain_keys(names: tuple[bytes, ...]) -> tuple[bytes, ...] | None:
    """The names in lower case, if nginx takes them all. Clients send the same ones each time."""
    return tuple(map(bytes.lower, names)) if all(map(_PLAIN_NAME.fullmatch, names)) else None


def _are_plain(values: list[bytes]) -> bool:
    """Whether nginx takes them all just as they are."""
    text = b"\n".join([b"", *values, b""])
    if text.count(b"\n") != len(values) + 1 or 0 in text or ord("\r") in text:
        return False
    return not _PADDING.search(text)


def _with_one_cookie(headers: Headers) -> Headers:
    """HTTP/2 may split the Cookie header. nginx joins the pieces, after the other headers."""
    pieces = [value for name, value in headers if name.lower() == b"cookie"]
    others = tuple(header for header in headers if header[0].lower() != b"cookie")
    return (*others, (b"cookie", b"; ".join(pieces))) if pieces else headers


@lru_cache(maxsize=4096)
def _packed(client: bytes) -> bytes:
    try:
        return ipaddress.ip_address(client.decode()).packed
    except ValueError:
        # Some logs have host names. Different clients stay apart.
        return zlib.crc32(client).to_bytes(4)
