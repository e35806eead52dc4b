"""Loads one part of an exchange by itself, with the loaders of a whole one."""

from collections.abc import Callable
from typing import NamedTuple

from wafsim.engines.connection import response_protocol
from wafsim.engines.native.fast.conditions import Conditions
from wafsim.engines.native.request_body import load_request_body
from wafsim.engines.native.request_head import (
    APACHE_AUTHORITY,
    load_addresses,
    load_headers,
    load_request_line,
    resolve_apache_path,
)
from wafsim.engines.native.response import load_response_body, load_response_head
from wafsim.engines.native.transaction import Transaction
from wafsim.model.exchange import Exchange, Headers, Response

Header = tuple[bytes, bytes]
Line = tuple[bytes, bytes, bytes]

_FRAMING = (b"content-type", b"content-length")


class Loaded(NamedTuple):
    """`stages` are its variables, as each phase finds them; there is none if it cannot be loaded
    alone. `steering` is what else later loaders may ask of it.
    """

    steering: object
    stages: list[Transaction]


class Parts:
    def __init__(self, blank: Transaction) -> None:
        # No loader changes these.
        self._shared = blank.dialect, blank.settings, blank.persistence, 0, blank.tx, blank.tx

    def connection(self, key: tuple[str | None, str | None, int | None]) -> Loaded:
        exchange = Exchange(b"", b"", client=key[0], server=key[1], server_port=key[2])
        return Loaded(None, [self._load(exchange, load_addresses)])

    def line(self, line: Line) -> Loaded:
        exchange = Exchange(*line)
        first = self._load(exchange, load_request_line)
        if not first.dialect.apache_request:
            return Loaded(response_protocol(exchange), [first])
        if APACHE_AUTHORITY.match(exchange.uri):
            return Loaded(None, [])
        return Loaded(None, [first, self._load(exchange, load_request_line, resolve_apache_path)])

    def header(self, header: Header) -> Loaded:
        exchange = Exchange(b"", b"", headers=(header,))
        return Loaded(_steering(header), [self._load(exchange, load_headers)])

    def request_body(self, key: tuple[Conditions, Line, Headers, bytes]) -> Loaded:
        """With the line, whose arguments it adds to, and the headers that frame it."""
        conditions, line, framing, body = key
        loads = load_request_line, load_headers, conditions.impose_on, load_request_body
        return Loaded(conditions, [self._load(Exchange(*line, framing, body), *loads)])

    def status(self, status: int) -> Loaded:
        exchange = Exchange(b"", b"", response=Response(status))
        return Loaded(None, [self._load(exchange, load_response_head)])

    def response_header(self, header: Header) -> Loaded:
        exchange = Exchange(b"", b"", response=Response(headers=(header,)))
        return Loaded(_steering(header), [self._load(exchange, load_response_head)])

    def response_body(self, key: tuple[Conditions, Headers, bytes]) -> Loaded:
        conditions, framing, body = key
        exchange = Exchange(b"", b"", response=Response(200, framing, body))
        transaction = self._load(exchange, load_response_head, conditions.impose_on)
        return Loaded((conditions, load_response_body(transaction)), [transaction])

    def _load(self, part: Exchange, *loads: Callable[[Transaction], None]) -> Transaction:
        transaction = Transaction(part, *self._shared)
        for load in loads:
            load(transaction)
        return transaction


def framing_of(headers: Headers) -> Headers:
    return tuple([each for each in headers if each[0].lower() in _FRAMING])


def _steering(header: Header) -> object:
    return header if header[0].lower() == b"content-type" else header[0]
