"""Draws samples of bounded size from traffic that has a cost under two rule sets.

Requests are put in strata by their cost, and each stratum is in every sample. So a single request
that is most of the total is never missed, nor one that the change made much slower.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wafsim.model.exchange import Exchange
from wafsim.runs.run import Run

MOST_REQUESTS = 1000
MOST_BYTES = 8 * 2**20

# The 99th percentile needs more of the slow requests than the total does.
_TAIL_SHARE = 0.02
_TAIL_BOOST = 4
_HALVINGS = 60

# Gives each request's cost before and after, and its bytes, as often as it is asked.
Costs = Callable[[], Iterable[tuple[int | None, int | None, int]]]


class Drawn(NamedTuple):
    """`weight` is how many requests of the traffic it stands for."""

    exchange: Exchange
    weight: float


class _Stratum(NamedTuple):
    doublings: int
    has_doubled: bool
    is_tail: bool


@dataclass(slots=True)
class _Members:
    count: int = 0
    ns: int = 0
    size: int = 0


class CostSampler:
    """A sample has about `share` of the traffic's cost, besides one request of each stratum.

    Only requests with both costs can be drawn: `population` counts them. Those above one of
    `tail_ns` are drawn more often.
    """

    def __init__(
        self, costs: Costs, share: float, tail_ns: tuple[float, float] = (math.inf, math.inf)
    ) -> None:
        self._costs, self._tail_ns = costs, tail_ns
        self._strata: dict[_Stratum, _Members] = {}
        for stratum, ns, size in filter(None, self._placed()):
            members = self._strata.setdefault(stratum, _Members())
            members.count += 1
            members.ns += ns
            members.size += size
        self.population = sum(members.count for members in self._strata.values())
        self._quotas = self._largest_quotas(share * sum(m.ns for m in self._strata.values()))
        self.size = sum(self._quotas.values())

    def draw(self, traffic: Iterable[Exchange], count: int) -> list[list[Drawn]]:
        """Independent samples, each in the traffic's order. Equal runs give equal samples."""
        chance = random.Random(0)
        takers: dict[tuple[_Stratum, int], list[list[Drawn]]] = {}
        samples: list[list[Drawn]] = [[] for _ in range(count)]
        for sample in samples:
            for stratum, quota in self._quotas.items():
                for rank in chance.sample(range(self._strata[stratum].count), quota):
                    takers.setdefault((stratum, rank), []).append(sample)
        seen: Counter[_Stratum] = Counter()
        for exchange, place in zip(traffic, self._placed(), strict=True):
            if place is not None:
                stratum = place[0]
                for sample in takers.get((stratum, seen[stratum]), ()):
                    weight = self._strata[stratum].count / self._quotas[stratum]
                    sample.append(Drawn(exchange, weight))
                seen[stratum] += 1
        return samples

    def _placed(self) -> Iterator[tuple[_Stratum, int, int] | None]:
        """Each request's stratum, cost and bytes, or None if a run has no cost for it."""
        for old, new, size in self._costs():
            if old is None or new is None:
                yield None
                continue
            ns, is_tail = max(old, new, 1), old > self._tail_ns[0] or new > self._tail_ns[1]
            yield _Stratum(ns.bit_length(), new > 2 * old, is_tail), ns, size

    def _largest_quotas(self, most_ns: float) -> dict[_Stratum, int]:
        low, high = 0.0, 1.0
        for _ in range(_HALVINGS):
            rate = (low + high) / 2
            low, high = (rate, high) if self._fits(self._quotas_at(rate), most_ns) else (low, rate)
        return self._quotas_at(low)

    def _quotas_at(self, rate: float) -> dict[_Stratum, int]:
        """Both a request's scatter and the time to measure it grow with its cost, so the best use
        of the time is to draw by the square root.
        """
        quotas = {}
        for stratum, members in self._strata.items():
            boost = _TAIL_BOOST if stratum.is_tail else 1
            chance = min(rate * boost * math.sqrt(members.ns / members.count), 1)
            quotas[stratum] = max(round(chance * members.count), 1)
        return quotas

    def _fits(self, quotas: dict[_Stratum, int], most_ns: float) -> bool:
        parts = [((quotas[s] - 1) / m.count, m) for s, m in self._strata.items()]
        return (
            sum(quotas.values()) <= MOST_REQUESTS
            and sum(part * members.ns for part, members in parts) <= most_ns
            and sum(part * members.size for part, members in parts) <= MOST_BYTES
        )


class Sampler(CostSampler):
    def __init__(self, before: Run, after: Run, share: float) -> None:
        def costs() -> Iterator[tuple[int | None, int | None, int]]:
            sql = "SELECT cost_ns, request_bytes + response_bytes FROM requests ORDER BY number"
            for (old, size), (new, _) in zip(before.query(sql), after.query(sql), strict=True):
                yield old, new, size

        super().__init__(costs, share, (_tail_ns(before), _tail_ns(after)))


def _tail_ns(run: Run) -> int:
    place = int(_TAIL_SHARE * run.timed.requests)
    sql = "SELECT cost_ns FROM requests ORDER BY cost_ns DESC LIMIT 1 OFFSET ?"
    return run.value(sql, (place,)) or 0
