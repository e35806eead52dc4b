"""Tells which requests without a body look alike to the watched links.

Each part of a request is loaded by itself and screened, once. Parts that hit the same watches with
the same names and captures get the same mark. A request's signature is the marks of its parts.
"""

from collections.abc import Callable
from itertools import count

from wafsim.engines.connection import response_protocol
from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.fast.screen import Screen
from wafsim.engines.native.request_head import (
    APACHE_AUTHORITY,
    load_addresses,
    load_headers,
    load_request_line,
    resolve_apache_path,
)
from wafsim.engines.native.response import load_response_head
from wafsim.engines.native.transaction import Transaction
from wafsim.model.exchange import Exchange, Response

Signature = tuple[int, ...]
_Header = tuple[bytes, bytes]

# The mark of a part of which the screen cannot tell all.
UNTOLD = 0

_GAP = -1
_NO_RESPONSE = Response()
_KEY_BYTES = 250


class Signatures:
    def __init__(self, evaluator: Evaluator, screen: Screen) -> None:
        self._scratch, self._screen = evaluator.begin(Exchange(b"", b""), 0), screen
        memory = screen.memory
        self._marks: dict[object, int] = {}
        # No mark is given twice, so a signature stays true when the caches are emptied.
        self._numbers = count(1)
        memory.holds(self._marks)
        self._connections = memory.cache(self._of_connection, lambda _: _KEY_BYTES)
        self._lines = memory.cache(self._of_line, _size)
        self._headers = memory.cache(self._of_header, _size).__getitem__
        self._statuses = memory.cache(self._of_status, lambda _: 0)
        self._response_headers = memory.cache(self._of_response_header, _size).__getitem__

    def of(self, exchange: Exchange) -> Signature | None:
        """It starts with the connection's mark. None for an exchange with a body."""
        response = exchange.response or _NO_RESPONSE
        if exchange.body or response.body:
            return None
        return (
            self._connections[exchange.client, exchange.server, exchange.server_port],
            self._lines[exchange.method, exchange.uri, exchange.version],
            *map(self._headers, exchange.headers),
            _GAP,
            self._statuses[response.status],
            *map(self._response_headers, response.headers),
        )

    def _of_connection(self, key: tuple[str | None, str | None, int | None]) -> int:
        exchange = Exchange(b"", b"", client=key[0], server=key[1], server_port=key[2])
        return self._mark(exchange, None, load_addresses)

    def _of_line(self, line: tuple[bytes, bytes, bytes]) -> int:
        exchange = Exchange(*line)
        if not self._scratch.dialect.apache_request:
            return self._mark(exchange, response_protocol(exchange), load_request_line)
        if APACHE_AUTHORITY.match(exchange.uri):
            return UNTOLD
        return self._mark(exchange, None, load_request_line, resolve_apache_path)

    def _of_header(self, header: _Header) -> int:
        return self._mark(Exchange(b"", b"", headers=(header,)), _steering(header), load_headers)

    def _of_status(self, status: int) -> int:
        return self._mark(Exchange(b"", b"", response=Response(status)), None, load_response_head)

    def _of_response_header(self, header: _Header) -> int:
        exchange = Exchange(b"", b"", response=Response(headers=(header,)))
        return self._mark(exchange, _steering(header), load_response_head)

    def _mark(self, part: Exchange, extra: object, *loads: Callable[[Transaction], None]) -> int:
        transaction, told = self._scratch, [extra]
        # All that these loaders write. A new transaction would take as long as they do.
        transaction.exchange, transaction.arguments_size = part, 0
        transaction.scalars, transaction.collections, transaction.limits = {}, {}, {}
        for load in loads:
            load(transaction)
            seen = self._screen.of_loaded(transaction)
            if seen is None or transaction.limits:
                return UNTOLD
            told += seen
        key = tuple(told)
        if (mark := self._marks.get(key)) is None:
            self._screen.memory.take(len(repr(key)))
            mark = self._marks[key] = next(self._numbers)
        return mark


def tells_all(signature: Signature, exchange: Exchange) -> bool:
    """Headers of one name are merged or counted together, which their marks do not show."""
    names = {name.lower() for name, _ in exchange.headers}
    return UNTOLD not in signature and len(names) == len(exchange.headers)


def _steering(header: _Header) -> object:
    """What the loading of a body, even an empty one, may ask of a header."""
    return header if header[0].lower() == b"content-type" else header[0]


def _size(part: tuple[bytes, ...]) -> int:
    return _KEY_BYTES + sum(map(len, part))
