"""Anonymizes each part of an exchange in the way that its kind needs."""

import base64
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from ipaddress import ip_address
from typing import Protocol

from wafsim.model.exchange import Exchange, Headers, Response, find_header
from wafsim.model.production import Production
from wafsim.traffic.anonymize import credentials
from wafsim.traffic.anonymize.credentials import Span
from wafsim.traffic.anonymize.scrambling import Scrambler
from wafsim.traffic.anonymize.texts import TextAnonymizer

_BASIC = re.compile(rb"(basic +)([0-9A-Za-z+/]+)(=*)", re.IGNORECASE)
_GZIP_HEADER_BYTES = 3
_LONGEST_CACHED = 512


class _Visit(Protocol):
    def __call__(self, text: bytes, spans: list[Span], /, *, has_versions: bool = ...) -> bytes: ...


class Anonymizer:
    """Show every exchange to `learn` before the first goes to `anonymize`.

    `compressed_bodies` counts those replaced by noise, and `binary_bodies` those in which only
    plain text could be searched.
    """

    def __init__(self, key: bytes) -> None:
        self.compressed_bodies = self.binary_bodies = 0
        self._scrambler = Scrambler(key)
        self._texts = TextAnonymizer(self._scrambler)
        self._learn_header = _cached(partial(_header, self._learn))
        self._rewrite_header = _cached(partial(_header, self._texts.rewrite))

    def learn(self, exchange: Exchange) -> None:
        for address in filter(None, (exchange.client, exchange.server)):
            self._texts.learn_address(_encoded(address))
        self._learn(exchange.uri, _in_query(exchange.uri))
        for message in (exchange, exchange.response or Response()):
            for header in message.headers:
                self._learn_header(*header)
            if message.body and not _is_compressed(message.headers, message.body):
                self._learn(message.body, _in_body(message.headers, message.body))

    def anonymize(self, exchange: Exchange) -> Exchange:
        response, production = exchange.response, exchange.production
        return replace(
            exchange,
            id=_decoded(self._texts.rewrite(_encoded(exchange.id))),
            client=self._address(exchange.client),
            server=self._address(exchange.server),
            uri=self._texts.rewrite(exchange.uri, _in_query(exchange.uri)),
            headers=self._headers(exchange.headers),
            body=self._body(exchange.headers, exchange.body),
            response=response
            and replace(
                response,
                headers=self._headers(response.headers),
                body=self._body(response.headers, response.body),
            ),
            production=production and self._production(production),
        )

    def _learn(self, text: bytes, spans: list[Span], *, has_versions: bool = False) -> bytes:
        self._texts.learn(text, spans)
        return text

    def _address(self, address: str | None) -> str | None:
        if address is None:
            return None
        text = _encoded(address)
        try:
            ip_address(address)
        except ValueError:
            return _decoded(self._scrambler.scramble(text))  # A client's name.
        return _decoded(self._texts.rewrite(text))

    def _headers(self, headers: Headers) -> Headers:
        # A malformed line is all name.
        return tuple(
            (self._rewrite_header(b"", name), self._rewrite_header(name, value))
            for name, value in headers
        )

    def _body(self, headers: Headers, body: bytes) -> bytes:
        if not body:
            return body
        if _is_compressed(headers, body):
            # Rules do not look inside, but anyone with the trace could.
            self.compressed_bodies += 1
            kept = body[:_GZIP_HEADER_BYTES]
            return kept + self._scrambler.noise(body, len(body) - len(kept))
        self.binary_bodies += b"\0" in body
        return self._texts.rewrite(body, _in_body(headers, body))

    def _production(self, production: Production) -> Production:
        """An alert quotes a value cut, transformed and without its name, so all of that goes."""
        alerts = tuple(
            replace(
                alert,
                message=self._texts.rewrite(alert.message),
                variable=self._texts.rewrite(alert.variable),
                data=self._scrambler.scramble(alert.data),
            )
            for alert in production.alerts
        )
        return replace(production, alerts=alerts)


def _header(visit: _Visit, name: bytes, value: bytes) -> bytes:
    name = name.lower()
    basic = _BASIC.fullmatch(value) if name.endswith(b"authorization") else None
    if basic and len(basic[2]) % 4 != 1:
        login = base64.b64decode(basic[2] + b"==")
        return basic[1] + base64.b64encode(visit(login, [(0, len(login))])).rstrip(b"=") + basic[3]
    has_versions = name == b"user-agent" or name.startswith(b"sec-ch-")
    return visit(value, credentials.in_header(name, value), has_versions=has_versions)


def _cached(rewrite: Callable[[bytes, bytes], bytes]) -> Callable[[bytes, bytes], bytes]:
    """Most headers repeat from request to request."""
    cached = lru_cache(maxsize=2048)(rewrite)
    return lambda name, value: (cached if len(name) + len(value) <= _LONGEST_CACHED else rewrite)(
        name, value
    )


def _in_query(uri: bytes) -> list[Span]:
    path, _, query = uri.partition(b"?")
    offset = len(path) + 1
    return [(offset + start, offset + end) for start, end in credentials.in_form(query)]


def _in_body(headers: Headers, body: bytes) -> list[Span]:
    is_form = b"urlencoded" in (find_header(headers, b"content-type") or b"").lower()
    # curl calls any body a form.
    return list(credentials.in_form(body)) if is_form and body[:1] not in b"{[<" else []


def _is_compressed(headers: Headers, body: bytes) -> bool:
    coding = (find_header(headers, b"content-encoding") or b"identity").lower()
    return body.startswith(b"\x1f\x8b\x08") or (coding != b"identity" and not _is_utf8(body))


def _is_utf8(body: bytes) -> bool:
    return body.decode("utf-8", "ignore").encode() == body


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decoded(text: bytes) -> str:
    return text.decode("utf-8", "replace")
