"""Turns what a log line holds into an exchange that a rule set will take for a browser's.

Without Host or Accept, protocol rules would match every line. Whatever is filled in is marked.
"""

import re
from enum import Enum, auto
from functools import cache

from wafsim.model.errors import Position
from wafsim.model.exchange import Exchange, Provenance, Response, header_part
from wafsim.traffic.http1.request_line import RequestLine
from wafsim.traffic.logs.addresses import Addresses

NOTE = (
    "An access log holds no bodies, cookies or responses and few headers, so a browser's usual "
    "headers are assumed. Rules have less to inspect than in production, which understates "
    "their cost and their matches."
)

_HOST = (b"Host", b"www.example.com")
_AGENT = (b"User-Agent", b"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0")
_ACCEPTS = (
    (b"Accept", b"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
    (b"Accept-Language", b"en-US,en;q=0.5"),
    (b"Accept-Encoding", b"gzip, deflate, br"),
)
_CONNECTION = (b"Connection", b"keep-alive")
_NO_BODY = (b"Content-Length", b"0")
_ABSOLUTE_URI = re.compile(rb"[A-Za-z][A-Za-z0-9+.-]*://(?:[^/?#@]*@)?([^/?#]+)")


class Unlogged(Enum):
    """Why a line has no value for a header."""

    NO_FIELD = auto()
    NOT_SENT = auto()


def logged_exchange(
    request: RequestLine,
    addresses: Addresses,
    *,
    time: float | None,
    status: int | None,
    referer: bytes | Unlogged,
    agent: bytes | Unlogged,
    agent_is_cut: bool,
    position: Position | None,
) -> Exchange:
    method, uri, version = request
    absolute = _ABSOLUTE_URI.match(uri)
    host = absolute[1] if absolute else addresses.host
    usual, provenance = _assume(
        host is None,
        referer is Unlogged.NOT_SENT,
        agent if isinstance(agent, Unlogged) else None,
        agent_is_cut,
        version.startswith((b"HTTP/2", b"HTTP/3")),
        method in (b"POST", b"PUT", b"PATCH"),
    )
    headers = [_HOST if host is None else (b"Host", host)]
    if isinstance(agent, bytes):
        headers.append((b"User-Agent", agent))
    headers += usual
    if isinstance(referer, bytes):
        headers.append((b"Referer", referer))
    return Exchange(
        method,
        uri,
        version,
        tuple(headers),
        response=None if status is None else _response(status),
        time=time,
        client=addresses.client,
        client_port=addresses.client_port,
        server_port=addresses.server_port,
        provenance=provenance,
        position=position,
    )


@cache
def _response(status: int) -> Response:
    return Response(status)


@cache
def _assume(
    no_host: bool,
    referer_not_sent: bool,
    no_agent: Unlogged | None,
    agent_is_cut: bool,
    multiplexed: bool,
    expects_body: bool,
) -> tuple[tuple[tuple[bytes, bytes], ...], Provenance]:
    """The headers to add besides Host, and the marks of the whole exchange."""
    usual = [_AGENT, *_ACCEPTS] if no_agent is Unlogged.NO_FIELD else [*_ACCEPTS]
    if not multiplexed:  # HTTP/2 and HTTP/3 forbid this header.
        usual.append(_CONNECTION)
    if expects_body:
        usual.append(_NO_BODY)
    assumed = [_HOST, *usual] if no_host else usual
    not_sent = {
        "header:referer": referer_not_sent,
        "header:user-agent": no_agent is Unlogged.NOT_SENT and not agent_is_cut,
    }
    return tuple(usual), Provenance(
        assumed=frozenset(header_part(name) for name, _ in assumed),
        truncated=frozenset(["header:user-agent"] if agent_is_cut else []),
        absent=frozenset(["headers", "body", "response.headers", "response.body"]),
        recorded=frozenset(part for part, known in not_sent.items() if known),
    )
