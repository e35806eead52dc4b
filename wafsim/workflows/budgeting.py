"""Decides whether a replay times every request or a sample, and makes the sampled run."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wafsim.engines.protocol import EngineSpec
from wafsim.engines.registry import engine_spec
from wafsim.model.exchange import Exchange
from wafsim.replay.budget.sampler import SECONDS_AFTER_CTRL_C, Budget, BudgetSampler
from wafsim.replay.driver import Onlooker, ProgressListener, Replayable, ReplayOptions, replay
from wafsim.replay.strata import guessed_work
from wafsim.replay.supervisor import Supervisor
from wafsim.runs.run import Run
from wafsim.traffic import SpooledTraffic, Traffic
from wafsim.workflows.lineup import Entry

DEFAULT_SECONDS = 10.0

# An input is large with so many requests and so much work, or with fewer and far more. The first
# is about a minute in libmodsecurity with CRS.
_LARGE = ((500, 30_000), (50, 300_000))
# A start that took longer than this to read is not read again.
_QUICK_READING_SECONDS = 2.0


class Plan(NamedTuple):
    """`traffic` can be replayed as often as is needed. Without a `budget`, all of it is timed.
    It `is_partial` if Ctrl-C cut it short.
    """

    traffic: Replayable
    budget: Budget | None
    is_partial: bool = False


@contextmanager
def planned(traffic: Traffic, seconds: float | None, timed: bool, runs: int) -> Iterator[Plan]:
    """`seconds` is the user's budget, which may be infinite. Without one, a single timed run of a
    large input is sampled.
    """
    is_whole = not timed or seconds == math.inf or (seconds is None and runs > 1)
    budget = None if is_whole or seconds is None else Budget(seconds)
    if runs == 1 and (is_whole or (budget and _can_be_read_again(traffic))):
        yield Plan(traffic, budget)
        return
    with closing(SpooledTraffic(traffic)) as spool:
        yield Plan(spool, budget) if is_whole or budget else _by_size(traffic, spool)


def _by_size(traffic: Traffic, spool: SpooledTraffic) -> Plan:
    start, is_repeatable = time.monotonic(), _can_be_read_again(traffic)
    try:
        budget = Budget(DEFAULT_SECONDS, is_default=True) if is_large(spool) else None
    except KeyboardInterrupt:
        # That is how a pipe without an end is ended.
        if is_repeatable or not spool.end_here():
            raise
        return Plan(spool, Budget(SECONDS_AFTER_CTRL_C), is_partial=True)
    if is_repeatable and (budget or time.monotonic() - start < _QUICK_READING_SECONDS):
        # Workers can then share the reading.
        spool.close()
        return Plan(traffic, budget)
    return Plan(spool, budget)


def is_large(exchanges: Iterable[Exchange]) -> bool:
    """Reads no more than it takes to tell."""
    work = 0.0
    for count, exchange in enumerate(exchanges, 1):
        work += guessed_work(exchange)
        if any(count >= least and work > most for least, most in _LARGE):
            return True
    return False


def _can_be_read_again(traffic: Traffic) -> bool:
    return all(isinstance(path, Path) and path.is_file() for path in traffic.inputs)


def verdict_spec(entry: Entry, timed: EngineSpec, is_compared: bool) -> EngineSpec:
    """The installed library gives way to the fast path, unless it was named for a comparison."""
    from wafsim.engines.auto import fastest_for

    options = replace(entry.options, timed=False)
    fast = None if is_compared and entry.engine != "auto" else fastest_for(timed, options)
    return fast or engine_spec(entry.engine, options)


def replay_on_budget(
    traffic: Replayable,
    specs: tuple[EngineSpec, EngineSpec],
    options: ReplayOptions,
    budget: Budget,
    on_progress: ProgressListener | None = None,
    onlooker: Onlooker | None = None,
) -> Run:
    """`specs` give the verdicts and the costs. If all requests fit the budget, the second replays
    them, and the run is an ordinary one.
    """
    untimed, timed = specs
    on_timing = on_progress or (lambda *_: None)
    # It loads the rules while the workers for the verdicts do.
    with (
        closing(Supervisor(timed, True, options.timeout, scores=True)) as worker,
        closing(BudgetSampler(worker, budget, on_timing)) as sampler,
    ):
        for_verdicts = replace(options, timed=False)
        run = replay(traffic, untimed, for_verdicts, on_progress, onlooker, sampler)
    if not sampler.all_fit:
        return run
    run.close()
    return replay(traffic, timed, options, on_progress, onlooker)
