"""Tells which requests look alike to the watched links.

Each part of a request is loaded by itself and screened, once. Parts that hit the same watches with
the same names and captures get the same mark. A request's signature is the marks of its parts.

How a body is loaded depends on the rules before it. So its conditions are guessed, from the last
body of its type, and are a part of its mark.
"""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from wafsim.engines.native.fast.conditions import Conditions
from wafsim.engines.native.fast.evaluator import ScreenedEvaluator
from wafsim.engines.native.fast.parts import Loaded, Parts, framing_of
from wafsim.engines.native.fast.sieve import LONGEST_SIFTED
from wafsim.model.exchange import Exchange, Response, find_header

Signature = tuple[int, ...]

# The mark of a part of which the screen cannot tell all.
UNTOLD = 0

_GAP = -1
_NO_RESPONSE = Response()
_KEY_BYTES = 250
_GUESS_BYTES = 500


class Signatures:
    def __init__(self, evaluator: ScreenedEvaluator) -> None:
        self._screen = evaluator.screen
        self._marks: dict[object, int] = {}
        # No mark is given twice, so a signature stays true when the caches are emptied.
        self._numbers = count(1)
        self._request_guesses: dict[bytes | None, Conditions] = {}
        self._response_guesses: dict[bytes | None, Conditions] = {}
        self._screen.memory.holds(self._marks, self._request_guesses, self._response_guesses)
        self._postponed: list[tuple[dict[object, int], object, Loaded]] | None = None
        parts = Parts(evaluator.blank)
        self._connections = self._marks_of(parts.connection)
        self._lines = self._marks_of(parts.line)
        self._headers = self._marks_of(parts.header).__getitem__
        self._bodies = self._marks_of(parts.request_body)
        self._statuses = self._marks_of(parts.status)
        self._response_headers = self._marks_of(parts.response_header).__getitem__
        self._response_bodies = self._marks_of(parts.response_body)

    def of(self, exchange: Exchange) -> Signature | None:
        """It starts with the connection's mark. None if a body is long, or there is no guess."""
        response = exchange.response or _NO_RESPONSE
        bodies = self._of_bodies(exchange, response) if exchange.body or response.body else ()
        if bodies is None:
            return None
        return (
            self._connections[exchange.client, exchange.server, exchange.server_port],
            self._lines[exchange.method, exchange.uri, exchange.version],
            *map(self._headers, exchange.headers),
            _GAP,
            self._statuses[response.status],
            *map(self._response_headers, response.headers),
            *bodies,
        )

    def of_all(self, exchanges: Sequence[Exchange]) -> list[Signature | None]:
        """Faster than one by one, since all the new values are sifted together."""
        postponed = self._postponed = []
        signatures = list(map(self.of, exchanges))
        self._postponed = None
        if not postponed:
            return signatures
        self._screen.sift_expected()
        for marks, key, loaded in postponed:
            marks[key] = self._mark(loaded)
        return [
            self.of(exchange) if first and UNTOLD in first else first
            for exchange, first in zip(exchanges, signatures, strict=True)
        ]

    def guessed_right(self, exchange: Exchange, evaluator: ScreenedEvaluator) -> bool:
        """Just after it was evaluated. A wrong guess is put right for the next request."""
        is_right = True
        for message, guesses, real in (
            (exchange, self._request_guesses, evaluator.request_conditions),
            (exchange.response, self._response_guesses, evaluator.response_conditions),
        ):
            if message and message.body and real:
                kind = find_header(message.headers, b"content-type")
                if guesses.get(kind) != real:
                    self._screen.memory.take(_GUESS_BYTES + len(kind or b""))
                    guesses[kind], is_right = real, False
        return is_right

    def _of_bodies(self, exchange: Exchange, response: Response) -> Signature | None:
        if max(len(exchange.body), len(response.body)) > LONGEST_SIFTED:
            return None
        asked = self._request_guesses.get(find_header(exchange.headers, b"content-type"))
        answered = self._response_guesses.get(find_header(response.headers, b"content-type"))
        if (exchange.body and not asked) or (response.body and not answered):
            return None
        request_mark = response_mark = _GAP
        if exchange.body:
            line = exchange.method, exchange.uri, exchange.version
            request_mark = self._bodies[asked, line, framing_of(exchange.headers), exchange.body]
        if response.body:
            framing = framing_of(response.headers)
            response_mark = self._response_bodies[answered, framing, response.body]
        return _GAP, request_mark, response_mark

    def _marks_of(self, load: Callable[[Any], Loaded]) -> dict[Any, int]:
        def work_out(key: object) -> int:
            loaded = load(key)
            if self._postponed is None:
                return self._mark(loaded)
            for transaction in loaded.stages:
                self._screen.expect(transaction)
            self._postponed.append((marks, key, loaded))
            return UNTOLD

        marks = self._screen.memory.cache(work_out, _size_of)
        return marks

    def _mark(self, loaded: Loaded) -> int:
        told = [loaded.steering]
        for transaction in loaded.stages:
            seen = self._screen.of_loaded(transaction)
            if seen is None or transaction.limits:
                return UNTOLD
            told += seen
        if not loaded.stages:
            return UNTOLD
        key = tuple(told)
        if (mark := self._marks.get(key)) is None:
            self._screen.memory.take(len(repr(key)))
            mark = self._marks[key] = next(self._numbers)
        return mark


def tells_all(signature: Signature, exchange: Exchange) -> bool:
    """Headers of one name are merged or counted together, which their marks do not show."""
    names = {name.lower() for name, _ in exchange.headers}
    return UNTOLD not in signature and len(names) == len(exchange.headers)


def _size_of(key: object) -> int:
    size = _KEY_BYTES
    for each in key if type(key) is tuple else ():
        size += len(each) if type(each) is bytes else _size_of(each) if type(each) is tuple else 0
    return size
