"""Finds the same request in two runs. One that cannot be told from its neighbours stays unpaired.

A run has the bytes of only some requests. The rest go by their *shape*: time, client, method,
host, URI, sizes and response status. An id that is a number may be a mere position in the input.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from wafsim.runs.run import Run
from wafsim.runs.schema import restored

_SHAPE = "time, client, method, host, uri, request_bytes, response_bytes, response_status"
_VERDICT = "CASE status WHEN 'finished' THEN blocked ELSE 2 END"
_ROWS = f"SELECT number, {_VERDICT}, id, {_SHAPE} FROM requests ORDER BY number"
_TABLES = """
CREATE TABLE pairs (before INTEGER, after INTEGER, differs INTEGER);
CREATE TABLE unpaired (side INTEGER, number INTEGER, verdict INTEGER, shape, name, content);
"""
# Within a group of equal keys, the nth request of one run goes with the nth of the other.
_PAIR_IN_ORDER = """
CREATE TABLE ranked AS SELECT *, {key} AS key,
    row_number() OVER (PARTITION BY side, shape, {key} ORDER BY number) AS turn
    FROM unpaired WHERE {condition};
CREATE INDEX by_turn ON ranked (shape, key, turn, side);
INSERT INTO pairs SELECT a.number, b.number, a.verdict != b.verdict
    FROM ranked a JOIN ranked b USING (shape, key, turn)
    WHERE a.side = 0 AND b.side = 1 AND coalesce(a.content = b.content, TRUE);
DROP TABLE ranked;
DELETE FROM unpaired WHERE side = 0 AND number IN (SELECT before FROM pairs)
    OR side = 1 AND number IN (SELECT after FROM pairs);
"""
# Where the run that has more of a shape treats them all alike, the order cannot matter.
_INTERCHANGEABLE = """name IS NULL AND shape IN (
    SELECT shape FROM unpaired WHERE name IS NULL GROUP BY shape HAVING
    total(side = 0) >= total(side = 1) AND count(DISTINCT CASE side WHEN 0 THEN verdict END) = 1 OR
    total(side = 1) >= total(side = 0) AND count(DISTINCT CASE side WHEN 1 THEN verdict END) = 1
)"""
_PASSES = (("name", "name NOT NULL"), ("content", "content NOT NULL"), ("0", _INTERCHANGEABLE))


@dataclass(frozen=True, slots=True)
class Overlap:
    """`in_order` says that the paired requests have the same numbers in both runs."""

    paired: int
    only_before: int
    only_after: int
    in_order: bool

    @property
    def is_whole(self) -> bool:
        return not (self.only_before or self.only_after)


class Pairing:
    """The pairs are in a temporary database, until the `with` block ends."""

    def __init__(self, before: Run, after: Run) -> None:
        self.before, self.after = before, after
        self._contents = _contents(before), _contents(after)
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        counts = [run.value("SELECT count(*) FROM requests") for run in (before, after)]
        in_order, paired = self._pair_by_position(), min(counts)
        if not in_order:
            paired = self._pair_by_likeness()
        self.overlap = Overlap(paired, counts[0] - paired, counts[1] - paired, in_order)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def differing(self) -> Iterator[tuple[int, int]]:
        """The numbers of each pair that differs in being blocked, allowed or unfinished."""
        return self._database.execute("SELECT before, after FROM pairs WHERE differs ORDER BY 2")

    def finished_in_one(self) -> int:
        """How many of the pairs finished in only one of the runs."""
        sql = "SELECT status != 'finished' FROM requests WHERE number = ?"
        if not any(run.value("SELECT 1 FROM failures") for run in (self.before, self.after)):
            return 0
        return sum(
            self.before.value(sql, (one,)) or self.after.value(sql, (other,))
            for one, other in self.differing()
        )

    def has_bytes_of(self, before: int, after: int) -> bool:
        return before in self._contents[0] and after in self._contents[1]

    def _pair_by_position(self) -> bool:
        """For the same traffic, of which either run may hold only the start."""
        first, second = self._contents
        if any(first[number] != second[number] for number in first.keys() & second.keys()):
            return False
        blocked_in_one: tuple[set[object], set[object]] = set(), set()
        for one, other in zip(self.before.query(_ROWS), self.after.query(_ROWS), strict=False):
            if one[2:] != other[2:]:
                return False
            if one[1] != other[1]:
                number, side = one[0], int(other[1] > one[1])
                self._database.execute("INSERT INTO pairs VALUES (?, ?, TRUE)", (number, number))
                if number in self._contents[side] and _name(one[2]) is None:
                    blocked_in_one[side].add((one[3:], self._contents[side][number]))
        # The same bytes cannot be both newly blocked and newly allowed: they have changed places.
        return blocked_in_one[0].isdisjoint(blocked_in_one[1])

    def _pair_by_likeness(self) -> int:
        self._database.execute("DELETE FROM pairs")
        for side, run in enumerate((self.before, self.after)):
            rows = (
                (side, *row[:2], _digest(row[3:]), _name(row[2]), self._contents[side].get(row[0]))
                for row in run.query(_ROWS)
            )
            self._database.executemany("INSERT INTO unpaired VALUES (?, ?, ?, ?, ?, ?)", rows)
        for key, condition in _PASSES:
            self._database.executescript(_PAIR_IN_ORDER.format(key=key, condition=condition))
        return int(self._database.execute("SELECT count(*) FROM pairs").fetchone()[0])


def _name(request: Any) -> Any:
    return None if restored(request).isdecimal() else request


def _contents(run: Run) -> dict[int, bytes]:
    contents = {}
    for (number,) in run.query("SELECT request FROM exchanges"):
        if kept := run.exchange(number):
            contents[number] = _digest((kept.uri, kept.headers, kept.body, kept.response))
    return contents


def _digest(value: object) -> bytes:
    return hashlib.blake2b(ascii(value).encode(), digest_size=12).digest()
