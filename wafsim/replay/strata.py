"""Sorts requests into strata by size and type, and draws those that may be timed later.

Each request gets a *ticket*, a seeded hash that does not depend on how the traffic was split. The
lowest tickets of any set of requests are a uniform sample of it, of whatever size is wanted.
"""

import pickle
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self
from zlib import crc32

from wafsim.model.exchange import Exchange, Headers, find_header
from wafsim.model.outcome import Outcome
from wafsim.runs.facts import Facts
from wafsim.runs.recorder import Recorder

NO_STRATUM = -1
HIGHEST_TICKET = 2**63 - 1
BODIES = ("none", "form", "JSON", "XML", "multipart", "other")
VERDICTS = ("passed", "matched", "blocked")

# What libmodsecurity with CRS spends on a bare request, it also spends on about this much.
_VALUES_PER_UNIT = 6
_BYTES_PER_UNIT = 1100
_RESPONSE_BYTES_PER_UNIT = 8000
# A word in the Content-Type, the body that it names, and what parts that body's values.
_BODY_SIGNS = (
    (b"urlencoded", 1, b"&"),
    (b"multipart", 4, b"\n--"),
    (b"json", 2, b","),
    (b"xml", 3, b"</"),
)
_OTHER_BODY = 5
_FIELD_BITS = 7
_FIELD_MASK = 2**_FIELD_BITS - 1


class Stratum(NamedTuple):
    """`body` and `verdict` are places in `BODIES` and `VERDICTS`. `size` counts half doublings of
    the request's bytes; `values` and `response` count doublings of its values and of the bytes of
    its response's body.
    """

    body: int
    verdict: int
    size: int
    values: int
    response: int

    @classmethod
    def from_code(cls, code: int) -> Self:
        places = reversed(range(len(cls._fields)))
        return cls(*(code >> _FIELD_BITS * place & _FIELD_MASK for place in places))

    @property
    def typical_bytes(self) -> float:
        return float(2 ** (self.size / 2 - 0.25) + _middle(self.response))

    @property
    def typical_work(self) -> float:
        return _work(2 ** (self.size / 2 - 0.25), _middle(self.values), _middle(self.response))


def guessed_work(exchange: Exchange) -> float:
    """In bare requests. It only steers the sample, and is part of no figure."""
    return _work(*_measures(exchange, _measure_headers(exchange.headers))[1:])


def _work(size: float, values: float, response: float) -> float:
    parts = size / _BYTES_PER_UNIT, values / _VALUES_PER_UNIT, response / _RESPONSE_BYTES_PER_UNIT
    return 1 + sum(parts)


def _middle(doublings: int) -> float:
    return (3 * 2.0**doublings - 2) / 4 if doublings else 0


def _measure_headers(headers: Headers) -> tuple[int, int]:
    """Roughly their bytes, and their cookies."""
    size, cookies = 12 * len(headers), 0
    for name, value in headers:
        size += len(value)
        if len(name) == 6 and name.lower() == b"cookie":
            cookies += value.count(b";") + 1
    return size, cookies


def _measure_body(exchange: Exchange) -> tuple[int, int]:
    """Its place in `BODIES`, and roughly its values."""
    declared = (find_header(exchange.headers, b"content-type") or b"").lower()
    for word, kind, separator in _BODY_SIGNS:
        if word in declared:
            return kind, exchange.body.count(separator) + 1
    return _OTHER_BODY, 0


def _measures(exchange: Exchange, of_headers: tuple[int, int]) -> tuple[int, int, int, int]:
    """The kind of body, the request's bytes and values, and the bytes of the response's body."""
    uri, body, response = exchange.uri, exchange.body, exchange.response
    kind, values = _measure_body(exchange) if body else (0, 0)
    size, values = len(uri) + len(body) + of_headers[0], uri.count(b"=") + values + of_headers[1]
    return kind, size, values, len(response.body) if response else 0


class Candidate(NamedTuple):
    """A request that may be timed, with its verdict from the untimed pass."""

    exchange: Exchange
    blocked: bool
    rules: list[str]


@dataclass(frozen=True, slots=True)
class Bars:
    """A ticket above its stratum's bar cannot be in the sample any more."""

    seed: int
    by_stratum: Mapping[int, int]


class Lot:
    """The draw from one stretch of traffic, made where its exchanges are.

    `codes` has each request's stratum. `drawn` has the place in `codes`, the ticket and the pickled
    `Candidate` of each request that came under its bar.
    """

    def __init__(self, bars: Bars) -> None:
        self._bars = bars
        self.codes = array("q")
        self.drawn: list[tuple[int, int, bytes]] = []

    def offer(self, batch: Sequence[Exchange], outcomes: Sequence[Outcome]) -> None:
        seed, bar_of, codes = self._bars.seed, self._bars.by_stratum.get, self.codes
        # Like lines of a log share their headers, which the batch keeps alive.
        known: dict[int, tuple[int, int]] = {}
        for exchange, outcome in zip(batch, outcomes, strict=True):
            if outcome.status != "finished":
                codes.append(NO_STRATUM)
                continue
            headers = exchange.headers
            if (of_headers := known.get(id(headers))) is None:
                of_headers = known[id(headers)] = _measure_headers(headers)
            body, size, values, response = _measures(exchange, of_headers)
            code = body << _FIELD_BITS | (2 if outcome.blocked else 1 if outcome.matches else 0)
            code = code << _FIELD_BITS | (size * size).bit_length()
            code = code << _FIELD_BITS | values.bit_length()
            code = code << _FIELD_BITS | response.bit_length()
            # Not the file's name, so that the draw is the same from any folder.
            place = exchange.position.number if exchange.position else _hashed(exchange.id)
            ticket = hash((place, seed, crc32(exchange.uri), exchange.time or 0, size, place))
            if ticket <= bar_of(code, HIGHEST_TICKET):
                candidate = Candidate(exchange, outcome.blocked, outcome.logged_rules)
                self.drawn.append((len(codes), ticket, pickle.dumps(candidate)))
            codes.append(code)


def _hashed(text: str) -> int:
    return crc32(text.encode("utf-8", "surrogatepass"))


class Sampler(Protocol):
    """Gives costs to an untimed replay."""

    def lot(self) -> Lot:
        """A fresh one, for one task."""

    def absorb(self, lot: Lot, numbers: Sequence[int]) -> None:
        """`numbers` are those that the run gave the lot's requests, in the order offered."""

    def finish(self, recorder: Recorder, facts: Facts) -> None:
        """Called when all verdicts are in and the workers have ended, also after Ctrl-C."""
