"""Measures a script: each request once as it is, for its time, and once with marks, for shares."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from wafsim.engines.lua.profile.catalog import Catalog
from wafsim.engines.lua.profile.origins import RequestText
from wafsim.engines.lua.profile.worker import Arrival, Program, Worker
from wafsim.engines.packed_times import PackedTimes
from wafsim.engines.protocol import Heartbeat
from wafsim.model.cost import RuleCost, Totals, Work
from wafsim.model.noise import Noise, RuleTimes

SET_UP = "starting the script"

# LuaJIT compiles a path after some hundred runs, and the branches off it later still.
_WARM_RUNS = 2000
_REHEARSED = 128
_MOST_PASSES = 100
_REHEARSAL_NS = 150_000_000
_RUNS_IN_A_REHEARSAL = 8
_COMPARED = 16
_TURN = 32
_NOTABLE_START_NS = 10_000_000
_SLOW_REQUEST_NS = 100_000_000
_SHARE_OF_TIME = 0.02


class Job(NamedTuple):
    """A request that the judge ran to its end. `place` is its index in the batch."""

    place: int
    arrival: Arrival
    status: int | None
    judged_ns: int
    is_booked: bool


class Reading(NamedTuple):
    """`status` is the script's answer in the VM that was timed."""

    cost_ns: int
    rule_ns: RuleTimes
    status: int | None


class Meter:
    def __init__(
        self, program: Program, catalog: Catalog, now: float, state: Mapping[Hashable, object]
    ) -> None:
        self._catalog = catalog
        self._plain, self._marked = self._workers = Worker(program, None), Worker(program, catalog)
        self._time_plain = self._plain.vm.module("profile/timing")
        self._stopwatch = self._marked.vm.module("profile/stopwatch")
        self._ledger = self._marked.vm.module("profile/ledger")
        self._time_marked, self._divide = self._stopwatch[b"time"], self._ledger[b"divide"]
        for worker in self._workers:
            worker.start(now, state)
            worker.vm.calibrate_bridge()
        self.notes: list[str] = []
        self._total_ns = self._runs = self._next_rehearsal_at = 0

    def measure(self, jobs: Sequence[Job], heartbeat: Heartbeat) -> tuple[list[Reading], Totals]:
        self._heartbeat = heartbeat
        rehearsed, noise, readings = _rehearsed(jobs), Noise(), []
        if jobs and self._runs == 0:
            # The first request loads modules and fills caches. Its figure is of a later run.
            first, *jobs = jobs
            (cold,) = self._run([first], is_real=False)
            noise = self._rehearse(rehearsed)
            undo = self._checkpoint()
            readings.append(self._run([first], is_real=True)[0]._replace(status=first.status))
            undo()
            self.notes += _cold_start_notes(cold, readings[0])
        elif self._runs < _WARM_RUNS or time.perf_counter_ns() > self._next_rehearsal_at:
            noise = self._rehearse(rehearsed)
        readings += self._run(jobs, is_real=True)
        for worker in self._workers:
            worker.server.take_shared_changes()
        return readings, self._take_totals(noise)

    def _run(self, jobs: Sequence[Job], is_real: bool) -> list[Reading]:
        """A turn is long enough for warm caches, and short enough for one speed of the machine."""
        turns = (jobs[start : start + _TURN] for start in range(0, len(jobs), _TURN))
        return [reading for turn in turns for reading in self._run_turn(turn, is_real)]

    def _run_turn(self, jobs: Sequence[Job], is_real: bool) -> list[Reading]:
        self._runs += len(jobs)
        plain = [self._in_turn(job, self._plain, self._time_plain) for job in jobs]
        readings = []
        for job, (cost_ns, status) in zip(jobs, plain, strict=True):
            self._catalog.request = RequestText(job.arrival.exchange)
            touched, _ = self._in_turn(job, self._marked, self._time_marked)
            is_booked = is_real and job.is_booked
            self._total_ns += cost_ns * is_booked
            rule_ns = PackedTimes(self._catalog.ids, *self._divide(touched, cost_ns, is_booked))
            readings.append(Reading(cost_ns, rule_ns, status))
        return readings

    def _in_turn(self, job: Job, worker: Worker, timer: Any) -> tuple[Any, int | None]:
        self._heartbeat.begin_request(job.place)
        worker.prepare(job.arrival)
        with worker.vm.memory_limited():
            timing = timer(worker.run, worker.chunk)
        return timing, worker.server.answer().status

    def _rehearse(self, jobs: Sequence[Job]) -> Noise:
        """Warms the JIT, and gauges the noise from the last two passes."""
        self._ledger[b"set_reading_ns"](self._stopwatch[b"calibrate"]())
        if not jobs:
            return Noise()
        start, undo = time.perf_counter_ns(), self._checkpoint()
        passes: list[list[RuleTimes]] = []
        for done in range(1, _MOST_PASSES + 1):
            passes = [*passes[-1:], [each.rule_ns for each in self._run(jobs, is_real=False)]]
            undo()
            spent = time.perf_counter_ns() - start
            if done > 1 and (self._runs >= _WARM_RUNS or spent > _REHEARSAL_NS):
                break
        noise = Noise.between(*(each[:_COMPARED] for each in passes))
        self._next_rehearsal_at = start + round((time.perf_counter_ns() - start) / _SHARE_OF_TIME)
        return noise

    def _checkpoint(self) -> Callable[[], object]:
        undoings = [worker.checkpoint() for worker in self._workers]
        return lambda: [undo() for undo in undoings]

    def _take_totals(self, noise: Noise) -> Totals:
        totals = Totals(noise=noise)
        for row in self._ledger[b"take"]().decode().splitlines():
            number, step, calls, size, ns, evaluations, squares = row.split()
            cost = totals.rules.setdefault(self._catalog.mention(int(number)), RuleCost())
            cost.evaluations, cost.squares = int(evaluations), float(squares)
            work = Work(int(calls), int(size), int(ns))
            if step == "operator":
                cost.operator = work
            elif step in ("targets", "actions"):
                setattr(cost, step, Work(work.calls, 0, work.ns))
            else:
                cost.transformations[step] = work
        in_rules = sum(cost.total_ns for cost in totals.rules.values())
        totals.outside_ns[SET_UP], self._total_ns = self._total_ns - in_rules, 0
        return totals


def _cold_start_notes(cold: Reading, warm: Reading) -> list[str]:
    if cold.cost_ns < _NOTABLE_START_NS + 2 * warm.cost_ns or not cold.rule_ns:
        return []
    costliest = max(cold.rule_ns, key=cold.rule_ns.__getitem__)
    return [
        f"The first request took {cold.cost_ns / 1e6:,.0f} ms, most of any rule in {costliest}, "
        "while modules and caches were still to be filled. Its figure is of a second run."
    ]


def _rehearsed(jobs: Sequence[Job]) -> list[Job]:
    """The first that fit into a rehearsal. A slow request has little to gain from one."""
    chosen: list[Job] = []
    room = _REHEARSAL_NS // _RUNS_IN_A_REHEARSAL
    for job in jobs[:_REHEARSED]:
        if job.judged_ns < _SLOW_REQUEST_NS and (room > 0 or len(chosen) < 2):
            chosen.append(job)
            room -= job.judged_ns
    return chosen
