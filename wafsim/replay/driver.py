"""One replay from start to finish: traffic in, a run out."""

import sqlite3
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Protocol, cast

from wafsim._version import __version__
from wafsim.engines.protocol import EngineSpec
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.recording import Recording
from wafsim.model.rules import LoadedRules
from wafsim.replay.crew import Crew, LocalCrew
from wafsim.replay.dispatch import Dispatcher
from wafsim.replay.head_start import use_the_wait
from wafsim.replay.judging import judged
from wafsim.replay.progress import Tally
from wafsim.replay.scoring import score_of
from wafsim.replay.signals import interrupts_deferred
from wafsim.replay.strata import Sampler
from wafsim.runs.facts import Facts
from wafsim.runs.origin import Origin
from wafsim.runs.recorder import Recorder
from wafsim.runs.run import Run
from wafsim.traffic.stream import Step, Traffic

# Told the number of requests done, and their share of the input if that is known.
ProgressListener = Callable[[int, float | None], None]
# Offered, after each batch, a way to read the run so far.
Onlooker = Callable[[Callable[[], AbstractContextManager[Run]]], None]

_ONE_WORKER = "The rules can keep state between requests, so one worker ran them all."
_BY_CLIENT = "The rules keep state for each client, so the traffic was split by client."


class Replayable(Protocol):
    """Traffic, or a part of it. `recordings` is complete once it has been read."""

    @property
    def recordings(self) -> list[Recording]: ...

    def __iter__(self) -> Iterator[Exchange]: ...

    def progress(self) -> float | None: ...


@dataclass(frozen=True, slots=True)
class ReplayOptions:
    """`timeout` is how long one rule may take on one request, in seconds. With the address of a
    `scheduler`, the engines run on that Dask cluster.

    `paranoia`, `notes`, `rule_set`, `origin` and `is_partial` are only recorded. A run that
    `is_only_summed` does without the indexes that find single requests.
    """

    timed: bool = True
    jobs: int = 1
    timeout: float = 10.0
    paranoia: int | None = None
    notes: tuple[str, ...] = ()
    rule_set: tuple[str, ...] = ()
    checks_expectations: bool = True
    origin: Origin | None = None
    is_partial: bool = False
    scheduler: str | None = None
    is_only_summed: bool = False


def replay(
    traffic: Replayable,
    spec: EngineSpec,
    options: ReplayOptions,
    on_progress: ProgressListener | None = None,
    onlooker: Onlooker | None = None,
    sampler: Sampler | None = None,
) -> Run:
    """Ctrl-C ends the replay early, and the run is marked partial."""
    with closing(_crew(spec, options, scores=True)) as crew, _reporting_full_disk():
        use_the_wait()
        loaded = crew.wait_until_open()
        facts = Facts(__version__, time.time(), loaded.engine, crew.host, options.timed)
        facts.paranoia, facts.notes = options.paranoia, [*options.notes, *loaded.notes]
        facts.partial = options.is_partial
        facts.warnings, facts.rule_set = list(loaded.warnings), list(options.rule_set)
        facts.secret_names, facts.origin = list(loaded.secret_names), options.origin
        if crew.size > 1 and loaded.engine.keeps_state:
            facts.notes.append(_BY_CLIENT if loaded.state_is_by_client else _ONE_WORKER)
        recorder = Recorder(loaded, options.checks_expectations)
        dispatcher = Dispatcher(crew, recorder, options.timed, sampler, traffic.progress)
        tally, records = Tally(traffic.progress) if on_progress else None, 0
        try:
            with closing(_recording(traffic, loaded, dispatcher, tally)) as recorded:
                for more in recorded:
                    records += more
                    if on_progress and tally:
                        on_progress(recorder.requests, tally.share_of(records))
                    if onlooker and recorder.requests:
                        with interrupts_deferred():
                            onlooker(lambda: recorder.so_far(facts))
        except KeyboardInterrupt:
            facts.partial = True
        crew.close()
        facts.notes += crew.notes
        facts.warnings += crew.warnings
        facts.host = replace(facts.host, score=score_of(crew.paces))
        facts.recordings = traffic.recordings
        if sampler:
            sampler.finish(recorder, facts)
        return recorder.finish(facts, indexes_requests=facts.timed or not options.is_only_summed)


def outcomes(
    exchanges: Iterable[Exchange], spec: EngineSpec, options: ReplayOptions
) -> Generator[tuple[Exchange, Outcome], None, None]:
    """A replay that records no run. Close the iterator, or exhaust it, to end its workers."""
    with closing(_crew(spec, options)) as crew:
        for batch, result in judged(exchanges, crew, options.timed):
            yield from zip(batch, result.outcomes, strict=True)


def check_engine(spec: EngineSpec, options: ReplayOptions) -> None:
    """Raises what opening it for a replay would."""
    jobs = options.jobs if options.scheduler else 1
    with closing(_crew(spec, replace(options, jobs=jobs))) as crew:
        crew.wait_until_open()


def _crew(spec: EngineSpec, options: ReplayOptions, scores: bool = False) -> Crew:
    if options.scheduler is not None:
        from wafsim.replay.cluster.crew import ClusterCrew

        return ClusterCrew(
            options.scheduler, spec, options.timed, options.timeout, options.jobs, scores
        )
    return LocalCrew(spec, options.timed, options.timeout, options.jobs, scores)


def _recording(
    traffic: Replayable, loaded: LoadedRules, dispatcher: Dispatcher, tally: Tally | None
) -> Generator[int, None, None]:
    needs_order = loaded.engine.keeps_state or loaded.follows_clock
    steps: Generator[Step, None, None]
    if isinstance(traffic, Traffic):
        steps = traffic.steps(None if needs_order else lambda: dispatcher.batcher.size)
    else:
        steps = (exchange for exchange in traffic)
    with closing(steps):
        counted = tally.counting(steps) if tally else steps
        if needs_order:
            yield from dispatcher.in_order(cast(Iterator[Exchange], counted))
        else:
            yield from dispatcher.in_any_order(counted)


@contextmanager
def _reporting_full_disk() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise WafsimError(f"cannot keep the run in a temporary file: {error}; set TMPDIR") from None
