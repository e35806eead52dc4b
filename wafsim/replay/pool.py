"""Gathers the lots of a replay. What they drew waits in a temporary database, so memory is flat."""

import heapq
import pickle
import sqlite3
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from wafsim.model.outcome import Outcome
from wafsim.replay.strata import HIGHEST_TICKET, NO_STRATUM, Bars, Candidate, Lot, Stratum

# For each second of the budget: how many of the small requests are kept as they come, and how many
# requests and bytes of each stratum at least.
_SMALL_REQUESTS = 1000
_REQUESTS_OF_A_STRATUM = 40
_BYTES_OF_A_STRATUM = 2**20
_SMALL_BYTES = 4096
_LEAST_OF_A_STRATUM = 4
# A larger sample than this many seconds ask for would be no more precise.
_MOST_SECONDS = 200

_CREATE = """
PRAGMA journal_mode = OFF;
CREATE TABLE lots (numbers BLOB, codes BLOB);
CREATE TABLE outcomes (number INTEGER PRIMARY KEY, outcome BLOB);
CREATE TABLE drawn (number INTEGER PRIMARY KEY, code INTEGER, ticket INTEGER, candidate BLOB);
CREATE INDEX drawn_by_code ON drawn (code, ticket);
"""


class _Lowest:
    """`bar` is the highest of the lowest `count` tickets, once there are that many."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._negated: list[int] = []

    @property
    def bar(self) -> int:
        return -self._negated[0] if len(self._negated) == self._count else HIGHEST_TICKET

    def offer(self, ticket: int) -> None:
        push = heapq.heappushpop if len(self._negated) == self._count else heapq.heappush
        push(self._negated, -ticket)


class Pool:
    """Keeps about as many requests as `seconds` could time. `counts` has those of each stratum."""

    def __init__(self, seconds: float, seed: int = 0) -> None:
        self._seconds, self._seed = min(seconds, _MOST_SECONDS), seed
        self.counts: Counter[int] = Counter()
        self._of_small = _Lowest(max(round(_SMALL_REQUESTS * self._seconds), 1))
        self._lowest: dict[int, list[_Lowest]] = {}
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_CREATE)

    def close(self) -> None:
        self._database.close()

    def lot(self) -> Lot:
        return Lot(Bars(self._seed, self._bars()))

    def absorb(self, lot: Lot, numbers: Sequence[int]) -> None:
        """Lots may come in any order, and however late: the sample is the same."""
        self.counts.update(lot.codes)
        del self.counts[NO_STRATUM]
        self._database.execute("INSERT INTO lots VALUES (?, ?)", (array("q", numbers), lot.codes))
        for place, ticket, _ in lot.drawn:
            for lowest in self._lowest_of(lot.codes[place]):
                lowest.offer(ticket)
        bars = self._bars()
        kept = (
            (numbers[place], lot.codes[place], ticket, candidate)
            for place, ticket, candidate in lot.drawn
            if ticket <= bars[lot.codes[place]]
        )
        self._database.executemany("INSERT INTO drawn VALUES (?, ?, ?, ?)", kept)

    def draw(self, codes: Collection[int]) -> list[int]:
        """Numbers of requests in these strata. The first so many are a uniform sample of them."""
        bar = min(map(self._bar, codes))
        sql = "SELECT ticket, number FROM drawn WHERE code = ? AND ticket <= ?"
        rows = (row for code in codes for row in self._database.execute(sql, (code, bar)))
        return [number for _, number in sorted(rows)]

    def candidate(self, number: int) -> Candidate:
        sql = "SELECT candidate FROM drawn WHERE number = ?"
        found: Candidate = pickle.loads(self._database.execute(sql, (number,)).fetchone()[0])
        return found

    def strata(self) -> Iterator[tuple[int, int]]:
        """The number and stratum of each request that finished."""
        for numbers, codes in self._database.execute("SELECT * FROM lots"):
            placed = zip(array("q", numbers), array("q", codes), strict=True)
            yield from (pair for pair in placed if pair[1] != NO_STRATUM)

    def keep_outcome(self, number: int, outcome: Outcome) -> None:
        self._database.execute(
            "INSERT INTO outcomes VALUES (?, ?)", (number, pickle.dumps(outcome))
        )

    def outcome(self, number: int) -> Outcome | None:
        sql = "SELECT outcome FROM outcomes WHERE number = ?"
        row = self._database.execute(sql, (number,)).fetchone()
        return pickle.loads(row[0]) if row else None

    def _bars(self) -> dict[int, int]:
        return {code: self._bar(code) for code in self._lowest}

    def _bar(self, code: int) -> int:
        return max(lowest.bar for lowest in self._lowest[code])

    def _lowest_of(self, code: int) -> list[_Lowest]:
        if code not in self._lowest:
            size = max(Stratum.from_code(code).typical_bytes, 1)
            count = self._seconds * min(_REQUESTS_OF_A_STRATUM, _BYTES_OF_A_STRATUM / size)
            own = _Lowest(max(round(count), _LEAST_OF_A_STRATUM))
            self._lowest[code] = [own, self._of_small] if size <= _SMALL_BYTES else [own]
        return self._lowest[code]
