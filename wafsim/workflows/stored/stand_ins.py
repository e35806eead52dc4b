"""Weights for the requests that a run keeps, so that they stand for all of its traffic.

A run knows every request's cost, or that of a weighted sample. So the kept ones are put in classes,
by doublings of cost, and each class gets the weight of all the requests that cost about as much.
The slowest stand only for themselves wherever the uniform sample reaches, and one that was kept for
its matches has no say.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from wafsim.model.display import counted
from wafsim.model.errors import WafsimError
from wafsim.replay.sampling import Drawn
from wafsim.runs.keepsakes import MAX_ORDINARY_BYTES, SLOWEST_KEPT
from wafsim.runs.run import Run, Timed

_HALVINGS = 40
_NOTABLE_SHARE = 0.02
_KEPT = "SELECT cost_ns, number FROM {} JOIN requests ON number = request WHERE cost_ns NOT NULL"


class _Member(NamedTuple):
    ns: int
    number: int


@dataclass(frozen=True, slots=True)
class _Class:
    """Its `members` stand for requests that took `ns` in all."""

    members: list[_Member]
    ns: float

    @property
    def mean_ns(self) -> float:
        return max(sum(each.ns for each in self.members) / len(self.members), 1)

    def half(self, which: int) -> "_Class":
        """All of it, if its members are all that there are, or cannot be split."""
        is_whole = sum(each.ns for each in self.members) >= self.ns
        return (
            self if is_whole or len(self.members) < 2 else _Class(self.members[which::2], self.ns)
        )

    def quota(self, rate: float) -> int:
        """By the square root of a request's cost, as the gate draws."""
        wanted = round(rate * self.ns / math.sqrt(self.mean_ns))
        return min(max(wanted, 1), len(self.members))


class StandIns:
    """Raises WafsimError, with the reason, for a run whose kept requests cannot stand for it."""

    def __init__(self, run: Run) -> None:
        if not run.timed.total_ns:
            why = "no request finished" if run.facts.timed else "it was made with --no-cost"
            raise WafsimError(f"this run keeps no sample of its traffic, because {why}")
        self._run = run
        kept = {_Member(*row) for row in run.query(_KEPT.format("exchanges"))}
        self._keeps_all = len(kept) == run.timed.requests
        uniform = {_Member(*row) for row in run.query(_KEPT.format("sample"))} & kept
        slowest = kept if self._keeps_all else set(_slowest(run, kept))
        is_fair = uniform or self._keeps_all or run.facts.sampling
        if not (is_fair or _large_requests(run).requests == run.timed.requests):
            raise WafsimError(
                "this run is too old to say which of its kept requests are a fair sample; "
                "replay the traffic once"
            )
        self._classes = list(_classes(run, sorted(uniform | slowest), slowest))
        if not self._classes:
            raise WafsimError("the requests of this run were too large to keep")

    def draw(self, most_ns: float) -> list[Drawn]:
        """In the run's order: as many as took `most_ns` in the run, besides one of each class."""
        return list(self._draw(self._classes, most_ns, 0).values())

    def draw_apart(self, most_ns: float) -> list[dict[int, Drawn]]:
        """Two such samples, by request number, whose errors of sampling are independent."""
        return [self._draw([each.half(n) for each in self._classes], most_ns, n) for n in (0, 1)]

    def _draw(self, classes: list[_Class], most_ns: float, seed: int) -> dict[int, Drawn]:
        chance, low, high = random.Random(seed), 0.0, 1.0
        for _ in range(_HALVINGS):
            rate = (low + high) / 2
            cost = sum((each.quota(rate) - 1) * each.mean_ns for each in classes)
            low, high = (rate, high) if cost <= most_ns else (low, rate)
        weights: dict[int, float] = {}
        for each in classes:
            drawn = chance.sample(each.members, each.quota(low))
            weight = max(each.ns / max(sum(member.ns for member in drawn), 1), 1)
            weights |= {member.number: weight for member in drawn}
        kept = ((number, self._run.exchange(number)) for number in sorted(weights))
        return {number: Drawn(exchange, weights[number]) for number, exchange in kept if exchange}

    def caveats(self) -> list[str]:
        count, ns = (0, 0) if self._keeps_all else _large_requests(self._run, unkept=True)
        if ns < _NOTABLE_SHARE * self._run.timed.total_ns:
            return []
        return [
            f"{counted(count, 'request')} over {MAX_ORDINARY_BYTES >> 10} KiB, with "
            f"{ns / self._run.timed.total_ns:.0%} of the time, could not be kept. Others of about "
            "their cost stand in for them."
        ]


def _slowest(run: Run, kept: set[_Member]) -> Iterator[_Member]:
    sql = "SELECT cost_ns, number FROM requests WHERE cost_ns NOT NULL ORDER BY 1 DESC LIMIT ?"
    return (each for row in run.query(sql, (SLOWEST_KEPT,)) if (each := _Member(*row)) in kept)


def _large_requests(run: Run, unkept: bool = False) -> Timed:
    condition = "request_bytes + response_bytes > ?"
    condition += " AND number NOT IN (SELECT request FROM exchanges)" * unkept
    return run.timed_where(condition, (MAX_ORDINARY_BYTES,))


def _classes(run: Run, members: list[_Member], slowest: set[_Member]) -> Iterator[_Class]:
    """A cost that no member has goes to the nearest class."""
    groups = [list(each) for _, each in groupby(members, lambda member: member.ns.bit_length())]
    edges = [0, *(_edge(lower[-1].ns, upper[0].ns) for lower, upper in pairwise(groups)), math.inf]
    for group, bounds in zip(groups, pairwise(edges), strict=False):
        ns = run.timed_where("cost_ns >= ? AND cost_ns < ?", bounds).total_ns
        own = [each for each in group if each in slowest]
        if own and (others := [each for each in group if each not in slowest]):
            numbers = ", ".join(str(each.number) for each in own)
            own_ns = run.timed_where(f"number IN ({numbers})").total_ns
            yield from (_Class(own, own_ns), _Class(others, ns - own_ns))
        else:
            yield _Class(group, ns)


def _edge(below: int, above: int) -> float:
    """Between two classes: the power of two, or the middle of the doublings that are empty."""
    return math.sqrt(2.0 ** (below.bit_length() + above.bit_length() - 1))
