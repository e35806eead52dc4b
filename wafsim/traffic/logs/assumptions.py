"""Turns what a log holds into an exchange that a rule set will take for a browser's.

Without Host or Accept, protocol rules would match every line. Whatever is filled in is marked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from wafsim.model.errors import Position
from wafsim.model.exchange import (
    Exchange,
    Headers,
    Provenance,
    Response,
    declared_length,
    header_part,
)
from wafsim.model.production import Production
from wafsim.traffic.bodies import FRAMING_HEADERS, METHODS_WITH_BODY, is_cut
from wafsim.traffic.http1.request_line import RequestLine, is_multiplexed
from wafsim.traffic.logs.times import Moment
from wafsim.traffic.reading import Reading
from wafsim.traffic.sizes import with_request_head

_USUAL = (
    (b"User-Agent", b"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"),
    (b"Accept", b"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
    (b"Accept-Language", b"en-US,en;q=0.5"),
    (b"Accept-Encoding", b"gzip, deflate, br"),
)
_HOST = (b"Host", b"www.example.com")
_CONNECTION = (b"Connection", b"keep-alive")
_FILLED = frozenset(name.lower() for name, _ in (_HOST, _CONNECTION, *_USUAL))
_ABSOLUTE_URI = re.compile(rb"[A-Za-z][A-Za-z0-9+.-]*://(?:[^/?#@]*@)?([^/?#]+)")
_BOUNDARY = re.compile(rb"--([\w'()+,./:=?-]{1,70})\r\n")
_NONE: frozenset[str] = frozenset()

_HEADERS_ASSUMED = "Where the log does not hold them, a browser's usual headers are assumed: {}."
_ZONE_ASSUMED = "The log's times have no zone, and are taken as UTC."


@dataclass(slots=True)
class Logged:
    """What one record holds.

    `all_headers` says that no other header was sent; `not_sent` names, in lower case, some that
    were not. `host` stands in for a Host header that `headers` and the target lack. `body` and
    `response_headers` are None if the log has no place for them; a body that is shorter than its
    headers promise is marked as truncated. `assumed`, `truncated` and `absent` add further marks.
    `sent` and `received` are the sizes of the whole response and request on the wire;
    `received_body` serves where only the size of the request's body is logged.
    """

    request: RequestLine
    headers: Sequence[tuple[bytes, bytes]] = ()
    not_sent: frozenset[bytes] = frozenset()
    all_headers: bool = False
    host: bytes | None = None
    body: bytes | None = None
    status: int | None = None
    response_headers: Headers | None = None
    all_response_headers: bool = False
    response_body: bytes | None = None
    time: Moment | None = None
    client: str | None = None
    client_port: int | None = None
    server: str | None = None
    server_port: int | None = None
    id: str = ""
    production: Production | None = None
    assumed: frozenset[str] = _NONE
    truncated: frozenset[str] = _NONE
    absent: frozenset[str] = _NONE
    sent: int | None = None
    received: int | None = None
    received_body: int | None = None


class Builder:
    """Makes the exchanges of one file, and keeps its notes on what was assumed up to date."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._noted: set[tuple[bytes, ...]] = set()

    def exchange(self, logged: Logged, position: Position | None) -> Exchange:
        method, uri, version = logged.request
        headers = tuple(logged.headers)
        names = {name.lower() for name, _ in headers}
        if (logged.host or uri[:1] != b"/") and b"host" not in names and (host := _host(logged)):
            headers = ((b"Host", host), *headers)
            names.add(b"host")
        framing: Headers = ()
        if not logged.all_headers and (
            logged.body or method in METHODS_WITH_BODY or b"content-length" in names
        ):
            framing = _framing(logged, headers, names | logged.not_sent)
        time, body = logged.time, logged.body
        before, after, assumed_names, provenance = _plan(
            None if logged.all_headers else _FILLED.intersection(names),
            logged.not_sent,
            is_multiplexed(version),
            tuple([name for name, _ in framing]) if framing else (),
            None if body is None else _lacks_body(logged, headers, names),
            None if logged.response_headers is None else logged.all_response_headers,
            logged.response_body is not None,
            time is not None and time.zone_is_assumed,
            (logged.assumed, logged.truncated, logged.absent),
        )
        if assumed_names not in self._noted:
            self._noted.add(assumed_names)
            self._reading.note_names(_HEADERS_ASSUMED, map(bytes.decode, assumed_names))
        if time is not None and time.zone_is_assumed:
            self._reading.note(_ZONE_ASSUMED)
        # Keywords would slow reading.
        exchange = Exchange(
            method,
            uri,
            version,
            before + headers + after + framing,
            body or b"",
            _response(logged),
            logged.id,
            None if time is None else time.seconds,
            logged.client,
            logged.client_port,
            logged.server,
            logged.server_port,
            None,
            None,
            provenance,
            position,
            logged.production,
            logged.sent,
            logged.received,
        )
        if logged.received_body and logged.received is None:
            exchange.wire_received = with_request_head(exchange, logged.received_body)
        return exchange


def _host(logged: Logged) -> bytes | None:
    if b"host" in logged.not_sent:
        return None
    uri = logged.request.uri
    if logged.all_headers or uri.startswith(b"/"):
        return logged.host
    absolute = _ABSOLUTE_URI.match(uri)
    return absolute[1] if absolute else logged.host


def _framing(logged: Logged, headers: Headers, known: set[bytes]) -> Headers:
    """The headers that a body needs, as far as the log leaves them open."""
    body = logged.body or b""
    added = []
    if not any(name.lower() in FRAMING_HEADERS for name, _ in headers):
        if b"content-length" not in known:
            added.append((b"Content-Length", b"%d" % len(body)))
        elif b"transfer-encoding" not in known and logged.request.version == b"HTTP/1.1":
            added.append((b"Transfer-Encoding", b"chunked"))
    if b"content-type" not in known and (body or declared_length(headers)):
        added.append((b"Content-Type", _likely_type(body)))
    return tuple(added)


def _likely_type(body: bytes) -> bytes:
    if boundary := _BOUNDARY.match(body):
        return b"multipart/form-data; boundary=" + boundary[1]
    start = body[:100].lstrip()[:1]
    if start in (b"{", b"["):
        return b"application/json"
    return b"application/xml" if start == b"<" else b"application/x-www-form-urlencoded"


def _lacks_body(logged: Logged, headers: Headers, names: set[bytes]) -> bool:
    if names & FRAMING_HEADERS:
        return is_cut(headers, logged.body or b"")
    # Nothing says how long the body was, so an empty one may have been dropped.
    is_sure = logged.all_headers or logged.not_sent >= FRAMING_HEADERS
    if is_sure and logged.request.version.startswith(b"HTTP/1"):
        return False
    return not logged.body and logged.request.method in METHODS_WITH_BODY


def _response(logged: Logged) -> Response | None:
    if logged.status is None:
        return None
    if logged.response_headers or logged.response_body:
        return Response(logged.status, logged.response_headers or (), logged.response_body or b"")
    return bare_response(logged.status)


bare_response = lru_cache(maxsize=1000)(Response)


@lru_cache(maxsize=128)
def _plan(
    present: frozenset[bytes] | None,
    not_sent: frozenset[bytes],
    multiplexed: bool,
    framing: tuple[bytes, ...],
    body_is_cut: bool | None,
    all_response_headers: bool | None,
    has_response_body: bool,
    zone_is_assumed: bool,
    marks: tuple[frozenset[str], frozenset[str], frozenset[str]],
) -> tuple[Headers, Headers, tuple[bytes, ...], Provenance]:
    """The headers to put before and after the logged ones, all assumed names, and the marks.

    `present` is None if the logged headers are complete.
    """
    assumed, truncated, absent = map(set, marks)
    # HTTP/2 and HTTP/3 forbid Connection.
    usual = (_HOST, *_USUAL) if multiplexed else (_HOST, *_USUAL, _CONNECTION)
    if present is None:
        # A header whose value the logger withheld was sent all the same.
        added = [header for header in usual if header_part(header[0]) in absent]
    else:
        added = [header for header in usual if header[0].lower() not in present | not_sent]
    names = (*(name for name, _ in added), *framing)
    assumed.update(map(header_part, names))
    for marked, part, applies in (
        (assumed, "time", zone_is_assumed),
        (truncated, "body", body_is_cut),
        (absent, "headers", present is not None),
        (absent, "body", body_is_cut is None),
        (absent, "response.headers", not all_response_headers),
        (absent, "response.body", not has_response_body),
    ):
        if applies:
            marked.add(part)
    provenance = Provenance(
        frozenset(assumed),
        frozenset(truncated),
        frozenset(absent - assumed - truncated),
        frozenset(map(header_part, not_sent)) - assumed - truncated - absent,
    )
    before = 1 if _HOST in added else 0
    return tuple(added[:before]), tuple(added[before:]), names, provenance
