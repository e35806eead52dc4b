"""Spends a budget of time on measuring: first a pilot of every group, then rounds in which each
gets as many requests as its size, scatter and cost deserve.

A batch holds requests of one group, because an engine gives its totals by batch.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wafsim.engines.protocol import BatchResult
from wafsim.engines.rehearsals import shortened
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rules import Discoveries
from wafsim.replay.budget.allocation import Claim, allocate
from wafsim.replay.budget.groups import Group, group_strata
from wafsim.replay.budget.moments import Moments
from wafsim.replay.pool import Pool
from wafsim.replay.signals import interrupts_deferred
from wafsim.replay.strata import Candidate, Stratum

Measure = Callable[[Sequence[Exchange]], BatchResult]
# Told the number, the candidate and the outcome of each request that counts.
Keeper = Callable[[int, Candidate, Outcome], None]

_MOST_WARM_UPS = 12
_PILOT_SHARE = 0.1
_MOST_IN_A_PILOT = 6
# The share of the budget that is spent by the end of each round. The last ones use what is left.
_FIRST_ROUND = 0.2
_LATER_ROUNDS = (0.6, 1.0, 1.0)
_LONGEST_BATCH_SECONDS = 1.0
_LARGEST_BATCH_BYTES = 8 * 2**20
# Rules scatter even where whole requests do not.
_LEAST_DEVIATION = 0.15
# The first request of a batch finds the processor's caches cold, which matters to a quick one.
_QUICK_SECONDS = 0.02
_LEAST_FOR_A_LEAD_IN = 20


class Batch(NamedTuple):
    """Its requests that have a cost."""

    requests: int
    total_ns: int


@dataclass(slots=True)
class Measured:
    """What is known of a group. The first `tried` of its `order` were run, and count.

    A batch may begin with a lead-in: a request that only warms the caches. `totals` includes
    those, and `lead_ins` has their part.
    """

    group: Group
    order: list[int]
    tried: int = 0
    moments: Moments = field(default_factory=Moments)
    lead_ins: Moments = field(default_factory=Moments)
    totals: Totals = field(default_factory=Totals)
    batches: list[Batch] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def weight(self) -> float:
        """How many requests each that was tried stands for."""
        return self.group.requests / self.tried


class Survey:
    """Call `pilot`, and then `complete`. The figures hold whenever `is_whole`, also after Ctrl-C.

    `on_batch` gets the share of the budget that is spent.
    """

    def __init__(
        self,
        pool: Pool,
        seconds: float,
        measure: Measure,
        keep: Keeper,
        on_batch: Callable[[float], None] = lambda _: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._pool, self._seconds, self._measure, self._keep = pool, seconds, measure, keep
        self._on_batch, self._clock = on_batch, clock
        self._start = clock()
        self._overhead = self._seconds_per_work = 0.0
        self.groups = [Measured(g, pool.draw(g.codes)) for g in group_strata(pool.counts, seconds)]
        self.discoveries = Discoveries()
        self.failures: Counter[str] = Counter()

    @property
    def spent(self) -> float:
        return self._clock() - self._start

    @property
    def is_whole(self) -> bool:
        return all(each.tried for each in self.groups)

    def pilot(self) -> bool:
        """Runs a request of each group at least, whatever that takes. Says whether the rest of the
        budget would do for a replay of all requests.
        """
        self._warm_up()
        allowed = _PILOT_SHARE * self._seconds / len(self.groups)
        for each in self.groups:
            count = int(allowed / max(self._seconds_each(each), 1e-9))
            self._run(each, min(max(count, 1), _MOST_IN_A_PILOT, len(each.order)))
        # So few requests tell the time only roughly.
        if self.spent + 2 * self._seconds_for_all() <= self._seconds:
            return True
        self._round(_FIRST_ROUND)
        return self.spent + self._seconds_for_all() <= (1 + _FIRST_ROUND) * self._seconds

    def complete(self) -> None:
        for share in _LATER_ROUNDS:
            self._round(share)

    def _warm_up(self) -> None:
        """What an engine does only once must not be multiplied by a weight."""
        largest = sorted(self.groups, key=lambda each: -each.group.requests)[:_MOST_WARM_UPS]
        numbers = [each.order[-1] for each in largest]
        # An engine judges its noise by its first requests, and needs a few.
        numbers[1:1] = largest[0].order[-3:-1]
        requests = [shortened(self._pool.candidate(number).exchange) for number in numbers]
        outcomes = self._timed(requests)[0].outcomes
        # An engine calibrates itself in its first batch, which is part of its start.
        self._start = self._clock()
        costs = [(o.cost_ns, e) for o, e in zip(outcomes, requests, strict=True) if o.cost_ns]
        if costs:
            cheapest = min(costs, key=lambda pair: pair[0])[1]
            result, seconds = self._timed([cheapest])
            self._seconds_per_work = (result.outcomes[0].cost_ns or 0) / 1e9
            self._overhead = max(seconds - self._seconds_per_work, 0.0)

    def _round(self, share: float) -> None:
        """Plans for all of the budget, so that time is kept for a slow request, and does a part."""
        end, left = share * self._seconds, self._seconds - self.spent
        if end <= self.spent:
            return
        part = 1 if share == 1 else (end - self.spent) / left
        counts = allocate(list(map(self._claim, self.groups)), left, self._overhead)
        waiting = [
            (each, each.tried + int(part * count))
            for each, count in zip(self.groups, counts, strict=True)
            if int(part * count) * self._seconds_each(each) >= self._overhead
        ]
        # In turns, so that a change in the machine's speed falls on all groups alike. The slowest
        # are first, since they need the most room.
        while waiting:
            each, quota = waiting.pop()
            fitting = int((self._seconds - self.spent) / self._seconds_each(each))
            if (count := min(quota - each.tried, self._batch_size(each), fitting)) > 0:
                self._run(each, count)
                waiting.insert(0, (each, quota))

    def _claim(self, each: Measured) -> Claim:
        moments = each.moments
        deviation = math.sqrt(moments.variance() + (_LEAST_DEVIATION * moments.mean_ns) ** 2)
        return Claim(
            each.group.requests * deviation,
            self._seconds_each(each),
            each.tried,
            len(each.order),
            self._batch_size(each),
        )

    def _batch_size(self, each: Measured) -> int:
        size = max(Stratum.from_code(code).typical_bytes for code in each.group.codes)
        most = min(_LONGEST_BATCH_SECONDS / self._seconds_each(each), _LARGEST_BATCH_BYTES / size)
        return max(int(most), 1)

    def _seconds_each(self, each: Measured) -> float:
        """What one more request of the group would take of the budget."""
        if not each.tried:
            return each.group.work * self._seconds_per_work
        run = each.tried + each.lead_ins.count
        own = each.seconds - len(each.batches) * self._overhead
        return max(own / run, min(each.moments.mean_ns / 1e9, each.seconds / run), 1e-6)

    def _seconds_for_all(self) -> float:
        return sum(each.group.requests * self._seconds_each(each) for each in self.groups)

    def _run(self, each: Measured, count: int) -> None:
        start = self._clock()
        numbers = each.order[each.tried : each.tried + count]
        candidates = [self._pool.candidate(number) for number in numbers]
        lead_in = self._lead_in(each)
        result = self._timed([*lead_in, *(candidate.exchange for candidate in candidates)])[0]
        with interrupts_deferred():
            for outcome in result.outcomes[: len(lead_in)]:
                if outcome.cost_ns is not None:
                    each.lead_ins.add(outcome.cost_ns, outcome.rule_ns)
            outcomes = result.outcomes[len(lead_in) :]
            for number, candidate, outcome in zip(numbers, candidates, outcomes, strict=True):
                if outcome.cost_ns is None:
                    self.failures[outcome.failure or outcome.status] += 1
                else:
                    each.moments.add(outcome.cost_ns, outcome.rule_ns)
                    self._keep(number, candidate, outcome)
            each.totals.add(result.totals)
            each.tried += len(numbers)
            costs = [outcome.cost_ns for outcome in outcomes if outcome.cost_ns is not None]
            each.batches.append(Batch(len(costs), sum(costs)))
            each.seconds += self._clock() - start
        self._on_batch(min(self.spent / self._seconds, 1.0))

    def _lead_in(self, each: Measured) -> list[Exchange]:
        is_quick = self._seconds_each(each) < _QUICK_SECONDS
        if not (is_quick and len(each.order) >= _LEAST_FOR_A_LEAD_IN):
            return []
        return [self._pool.candidate(each.order[-1 - len(each.batches) % len(each.order)]).exchange]

    def _timed(self, batch: Sequence[Exchange]) -> tuple[BatchResult, float]:
        start = self._clock()
        result = self._measure(batch)
        self.discoveries.add(result.discoveries)
        return result, self._clock() - start
