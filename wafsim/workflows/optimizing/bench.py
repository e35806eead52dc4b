"""Holds rule sets against each other: verdicts on all the traffic, and time on a sample of it.

Each is loaded from its text, so what is proven is what is shipped.
"""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from wafsim.analysis.paired_costs import CostChange, PairedCosts
from wafsim.analysis.requests import unusual_verdicts
from wafsim.engines.protocol import EngineOptions, EngineSpec
from wafsim.engines.registry import engine_spec
from wafsim.replay.driver import ProgressListener, Replayable, ReplayOptions, replay
from wafsim.replay.paired import time_pair
from wafsim.replay.sampling import CostSampler, Drawn
from wafsim.replay.strata import guessed_work
from wafsim.runs.run import Run
from wafsim.seclang.syntax import to_bytes
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.original import Original
from wafsim.workflows.optimizing.timer import Timer
from wafsim.workflows.optimizing.tradeoffs.static import is_static
from wafsim.workflows.optimizing.writer import rules_text

RISK = 0.025

_MOST_PAIRS = 6
_PAIRS_FOR_TOTALS = 4
# In bare requests: about a second in libmodsecurity with CRS.
_SAMPLE_WORK = 400
_WORK_FOR_TOTALS = 1200
_NS_PER_WORK = 10**6
# One pair settles a saving that is this large. What cannot reach the other is not worth more.
_LARGE, _SLIGHT = 0.10, 0.02


class Difference(NamedTuple):
    """A request, with what the original and the candidate say of it: rule ids, and `blocked`."""

    number: int
    before: list[str]
    after: list[str]


class Timed(NamedTuple):
    cost: CostChange
    pairs: int

    @property
    def saves(self) -> bool:
        return self.cost.change.high(RISK) < 0


@dataclass(frozen=True, slots=True)
class Candidate:
    program: Program
    options: EngineOptions
    timed: EngineSpec


class Bench:
    """`traffic` is read once for each replay. Close it to drop the `baseline`."""

    def __init__(
        self,
        traffic: Replayable,
        original: Original,
        engine: str,
        timer: Timer,
        options: ReplayOptions,
        folder: Path,
        on_progress: ProgressListener | None = None,
    ) -> None:
        self.traffic, self.timer, self._original = traffic, timer, original
        self._engine, self._folder, self._on_progress = engine, folder, on_progress
        self.options = replace(options, timed=False, checks_expectations=False)
        self._files, self._pairs = count(1), count(1)
        self.original = Candidate(original.program, original.options, timer.spec(original.options))
        self.baseline = self._replayed(original.options)
        # `auto` must not fall back to another engine for the comparison.
        self._engine = self.baseline.facts.engine.name
        self.unfinished = {
            number for (number,) in self.baseline.query("SELECT request FROM failures")
        }
        self.samples, self.large_samples = self._draw()

    def close(self) -> None:
        self.baseline.close()

    def load(self, program: Program) -> Candidate:
        options = self.written(program)
        return Candidate(program, options, self.timer.spec(options))

    def written(self, program: Program) -> EngineOptions:
        file = self._folder / f"candidate-{next(self._files)}.conf"
        text = rules_text(program, self._original, self._folder, is_scratch=True)
        file.write_bytes(to_bytes(text))
        return replace(self._original.options, rules=(str(file),), paranoia=None)

    def differences(self, candidate: Candidate) -> list[Difference]:
        with closing(self._replayed(candidate.options)) as run:
            before, after = (dict(_told(each)) for each in (self.baseline, run))
        return [
            Difference(number, before.get(number, []), after.get(number, []))
            for number in sorted((before.keys() | after.keys()) - self.unfinished)
            if before.get(number) != after.get(number)
        ]

    def time(self, before: Candidate, after: Candidate) -> Timed | None:
        """None if nothing has a cost. Workers that run at once tell a small change best, and those
        that take turns a large one.
        """
        specs = before.timed, after.timed
        timed = self._time(specs, self.samples, False, lambda t: _is_large(t) or _is_clear(t))
        if timed and _is_large(timed):
            return self._time(specs, self.samples, True, _is_clear)
        return timed

    def time_total(self, after: Candidate) -> Timed | None:
        specs = self.original.timed, after.timed
        return self._time(specs, self.large_samples[:_PAIRS_FOR_TOTALS], True, lambda _: False)

    def _time(
        self,
        specs: tuple[EngineSpec, EngineSpec],
        samples: Sequence[list[Drawn]],
        in_turns: bool,
        is_settled: Callable[[Timed], bool],
    ) -> Timed | None:
        costs = PairedCosts({}, self.timer.scatter)
        for sample in samples:
            costs.add(time_pair(specs, sample, next(self._pairs), self.options.timeout, in_turns))
            if costs and is_settled(Timed(costs.total(), len(costs))):
                break
        return Timed(costs.total(), len(costs)) if costs else None

    def _replayed(self, options: EngineOptions) -> Run:
        spec = engine_spec(self._engine, replace(options, timed=False))
        run = replay(self.traffic, spec, self.options, self._on_progress)
        if run.facts.partial:
            run.close()
            raise KeyboardInterrupt
        return run

    def _draw(self) -> list[Sequence[list[Drawn]]]:
        works, sizes, are_static = array("q"), array("q"), bytearray()
        for number, exchange in enumerate(self.traffic, 1):
            works.append(
                round(_NS_PER_WORK * guessed_work(exchange)) * (number not in self.unfinished)
            )
            sizes.append(exchange.total_bytes)
            are_static.append(is_static(exchange))

        def costs() -> Iterator[tuple[int | None, int | None, int]]:
            # A bypass makes static files cost next to nothing, so they get strata of their own.
            for ns, size, is_bypassed in zip(works, sizes, are_static, strict=True):
                yield 1 if is_bypassed else ns, ns or None, size

        shares = (_NS_PER_WORK * w / max(sum(works), 1) for w in (_SAMPLE_WORK, _WORK_FOR_TOTALS))
        samplers = (CostSampler(costs, share) for share in shares)
        return [each.draw(self.traffic, _MOST_PAIRS) if each.size else [] for each in samplers]


def _told(run: Run) -> Iterator[tuple[int, list[str]]]:
    for number, verdict in unusual_verdicts(run):
        ending = [verdict["status"]] if "status" in verdict else []
        if words := [*sorted(verdict["rules"]), *["blocked"] * verdict["blocked"], *ending]:
            yield number, words


def _is_large(timed: Timed) -> bool:
    return abs(timed.cost.change.mean) > _LARGE


def _is_clear(timed: Timed) -> bool:
    is_decided = timed.saves or -timed.cost.change.low(RISK) < _SLIGHT
    return is_decided and (timed.pairs > 1 or _is_large(timed))
