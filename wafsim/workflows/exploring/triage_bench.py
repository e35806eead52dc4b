"""The requests and rules that a run keeps, set up for the search of `wafsim tune`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wafsim.engines.protocol import EngineOptions
from wafsim.model.exchange import Exchange, Label
from wafsim.model.outcome import Outcome
from wafsim.model.recording import Recording
from wafsim.replay.driver import ReplayOptions
from wafsim.runs.run import Run
from wafsim.workflows.stored.relabelling import override_labels
from wafsim.workflows.tuning.bench import Bench, Trial
from wafsim.workflows.tuning.writer import Files

_OPTIONS = ReplayOptions(timed=False, checks_expectations=False)
_TOLD_EVERY = 50


class Kept(NamedTuple):
    label: Label | None
    blocked: bool


@dataclass(frozen=True, slots=True)
class Step:
    """News of a search: it has `done` so many of the `total` requests of this step."""

    doing: str
    done: int
    total: int


def kept_flagged(run: Run) -> dict[int, Kept]:
    """No exclusion is for a request that matched nothing, and none can free one."""
    rows = run.query(
        "SELECT number, label, blocked FROM exchanges CROSS JOIN requests ON number = request"
        " WHERE blocked OR EXISTS (SELECT 1 FROM matches WHERE matches.request = number)"
        " ORDER BY number"
    )
    return {number: Kept(label, bool(blocked)) for number, label, blocked in rows}


class _KeptTraffic:
    def __init__(self, run: Run, numbers: Sequence[int]) -> None:
        self._run, self._numbers = run, numbers
        self.labels: Mapping[int, Label | None] = {}
        self.recordings: list[Recording] = []

    def __iter__(self) -> Iterator[Exchange]:
        for number in self._numbers:
            exchange = self._run.exchange(number)
            assert exchange is not None
            yield replace(exchange, label=self.labels.get(number))

    def progress(self) -> float | None:
        return None


class KeptBench(Bench):
    """A bench counts its requests from 1. `places` has that count for each number in the run."""

    def __init__(
        self, run: Run, numbers: Sequence[int], rules: EngineOptions, tell: Callable[[Step], None]
    ) -> None:
        self._kept = _KeptTraffic(run, numbers)
        super().__init__(self._kept, "auto", rules, _OPTIONS)
        self.places = {number: place for place, number in enumerate(numbers, 1)}
        self._tell = tell
        self._baseline: Trial | None = None

    def baseline_with(self, labels: Mapping[int, Label | None]) -> Trial:
        """Labels change no verdict, so it is replayed only once."""
        self._kept.labels = labels
        self._baseline = self._baseline or self.baseline()
        override_labels(self._baseline.run, ((at, labels[n]) for n, at in self.places.items()))
        return self._baseline

    def close(self) -> None:
        if self._baseline:
            self._baseline.run.close()

    def trial(self, files: Files | None, numbers: set[int] | None = None) -> Trial:
        doing = "Replaying with the exclusions" if files else "Replaying without exclusions"
        total = len(self.places if numbers is None else numbers)
        self.on_progress = lambda done, _: self._tell(Step(doing, done, total))
        self._tell(Step(doing, 0, total))
        return super().trial(files, numbers)

    def trace(
        self, files: Files | None, numbers: set[int]
    ) -> Iterator[tuple[int, Exchange, Outcome]]:
        doing = "Finding the causes" if files else "Protecting the attacks"
        if numbers:
            self._tell(Step(doing, 0, len(numbers)))
        for done, traced in enumerate(super().trace(files, numbers), 1):
            if not done % _TOLD_EVERY:
                self._tell(Step(doing, done, len(numbers)))
            yield traced
