"""Times two rule sets on the same requests, so that whatever disturbs one disturbs the other.

Both workers run at the same time on one core. The scheduler then switches between them every few
milliseconds, also within a long request, and the meters take out the pauses. Where the system
cannot do that, the workers take short turns.
"""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from wafsim.engines.preemption import sees_pauses
from wafsim.engines.protocol import EngineSpec
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.paired import PairedRequest, Timing
from wafsim.replay.sampling import Drawn
from wafsim.replay.supervisor import Supervisor

_SECONDS_OF_PASSES = 1.0
_MOST_PASSES = 12
# Noise evens out only in a pass of many time slices. Others are repeated, to find quiet times.
_LONG_PASS_NS = 400_000_000
_LEAST_NOISY_PASSES = 3
_REQUESTS_IN_A_TURN = 8
# A worker has half of the core, or less.
_PATIENCE = 3
_WEEK = 7 * 24 * 3600


def can_share_a_core() -> bool:
    return hasattr(os, "sched_setaffinity") and sees_pauses()


def time_pair(
    specs: tuple[EngineSpec, EngineSpec],
    sample: Sequence[Drawn],
    number: int,
    timeout: float,
    in_turns: bool = False,
) -> list[PairedRequest]:
    """Passes over the sample in two new workers, which have their own layout in memory.

    From one `number` to the next, the core changes, and so does who starts. Ask for `in_turns`
    if one side may be far cheaper: at once, it would end early and miss what the other then meets.
    """
    order = (0, 1) if number % 2 else (1, 0)
    with ExitStack() as stack:
        workers = {
            side: stack.enter_context(closing(Supervisor(specs[side], True, _PATIENCE * timeout)))
            for side in order
        }
        opened = [worker.wait_until_open() for worker in workers.values()]
        keeps_state = any(loaded.engine.keeps_state for loaded in opened)
        is_pinned = can_share_a_core() and _pin(workers, number)
        run_pass = _at_once if is_pinned and not in_turns else _in_turns
        is_counted = opened[0].engine.name == "native"
        exchanges = [drawn.exchange for drawn in sample]
        passes: list[dict[int, list[Outcome]]] = []
        end = time.monotonic() + _SECONDS_OF_PASSES
        while len(passes) < _MOST_PASSES:
            passes.append(run_pass(workers, exchanges))
            is_long = is_pinned and sum(e.cost_ns or 0 for e in passes[0][0]) > _LONG_PASS_NS
            is_enough = is_counted or is_long or len(passes) >= _LEAST_NOISY_PASSES
            if is_enough and time.monotonic() >= end:
                break
            workers = dict(reversed(workers.items()))
            exchanges = _later(exchanges) if keeps_state else exchanges
    paired = (
        _paired(drawn.weight, [(each[0][place], each[1][place]) for each in passes])
        for place, drawn in enumerate(sample)
    )
    return [request for request in paired if request.passes]


def _pin(workers: dict[int, Supervisor], number: int) -> bool:
    cores = sorted(os.sched_getaffinity(0))
    # Or all the gates on one machine would start on the same core.
    core = cores[(os.getpid() + number) % len(cores)]
    return all(worker.keep_on(core) for worker in workers.values())


def _at_once(workers: dict[int, Supervisor], batch: list[Exchange]) -> dict[int, list[Outcome]]:
    for worker in workers.values():
        worker.submit(batch)
    return {side: worker.result().outcomes for side, worker in workers.items()}


def _in_turns(workers: dict[int, Supervisor], batch: list[Exchange]) -> dict[int, list[Outcome]]:
    order = list(workers)
    outcomes: dict[int, list[Outcome]] = {side: [] for side in order}
    for start in range(0, len(batch), _REQUESTS_IN_A_TURN):
        for side in order:
            outcomes[side] += workers[side].run(batch[start : start + _REQUESTS_IN_A_TURN]).outcomes
        order.reverse()
    return outcomes


def _later(exchanges: list[Exchange]) -> list[Exchange]:
    """Whole weeks after their end, when counters have expired and the time of day is the same."""
    times = [each.time for each in exchanges if each.time is not None]
    shift = (2 + (max(times) - min(times)) // _WEEK) * _WEEK if times else 0
    return [e if e.time is None else replace(e, time=e.time + shift) for e in exchanges]


def _paired(weight: float, passes: list[tuple[Outcome, Outcome]]) -> PairedRequest:
    """A rate limit can send a repeated request down another path, whose time does not count."""
    paths = [[(each.blocked, each.logged_rules) for each in pair] for pair in passes]
    return PairedRequest(
        weight,
        {
            number: (Timing(old.cost_ns, old.rule_ns or {}), Timing(new.cost_ns, new.rule_ns or {}))
            for number, (old, new) in enumerate(passes)
            if old.cost_ns and new.cost_ns and paths[number] == paths[0]
        },
    )
