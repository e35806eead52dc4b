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

from wafsim.model.exchange import Exchange, find_header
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
    return _work(*_measures(exchange)[1:])


def _work(size: float, values: float, response: float) -> float:
    parts = size / _BYTES_PER_UNIT, values / _VALUES_PER_UNIT, response / _RESPONSE_BYTES_PER_UNIT
    return 1 + sum(parts)


def _middle(doublings: int) -> float:
    return (3 * 2.0**doublings - 2) / 4 if doublings else 0


def _measures(exchange: Exchange) -> tuple[int, int, int, int]:
    """The kind of body, and roughly the bytes, the values and the bytes of the response's body."""
    uri, body, response = exchange.uri, exchange.body, exchange.response
    kind, size, values = 0, len(uri) + len(body), uri.count(b"=")
    for name, value in exchange.headers:
        size += len(value) + 12
        if len(name) == 6 and name.lower() == b"cookie":
            values += value.count(b";") + 1
    if body:
        kind, declared = (
            _OTHER_BODY,
            (find_header(exchange.headers, b"content-type") or b"").lower(),
        )
        for word, its_kind, separator in _BODY_SIGNS:
            if word in declared:
                kind, values = its_kind, values + body.count(separator) + 1
                break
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
        for exchange, outcome in zip(batch, outcomes, strict=True):
            if outcome.status != "finished":
                codes.append(NO_STRATUM)
                continue
            body, size, values, response = _measures(exchange)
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
