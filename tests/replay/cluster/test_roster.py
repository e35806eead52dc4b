"""Placing engines on several machines, which a cluster on loopback cannot have."""

from collections import Counter
from types import SimpleNamespace

from wafsim.replay.cluster.machines import Machine, this_build
from wafsim.replay.cluster.roster import Roster
from wafsim.runs.facts import Host

CORES = {"a": 2, "b": 3}


def roster_of(threads, timed):
    """A worker's machine is the first letter of its name."""

    def result(asked, _check):
        name = asked.worker[0]
        machine = Machine(name, frozenset(range(CORES[name])), Host.current())
        return this_build() if asked.call.function is this_build else machine

    def start(worker, _key, call):
        return SimpleNamespace(worker=worker, call=call)

    return Roster(SimpleNamespace(workers=lambda: threads, start=start, result=result), timed)


def placed(roster, count):
    return [roster.place(lambda: None) for _ in range(count)]


def test_every_thread_gets_an_engine_for_verdicts():
    threads = {"a1": 4, "a2": 1, "b1": 2}
    roster = roster_of(threads, timed=False)
    assert Counter(placed(roster, roster.capacity())) == threads


def test_timing_keeps_to_each_machines_cores_also_when_it_takes_over():
    threads = {"a1": 4, "a2": 4, "b1": 8}
    roster = roster_of(threads, timed=True)
    assert Counter(placed(roster, roster.capacity())) == {"a1": 1, "a2": 1, "b1": 3}
    del threads["b1"]
    third = roster.turn_on(*placed(roster, 1))
    with roster.turn_on("a1"), roster.turn_on("a2"):
        assert not third.acquire(blocking=False)
    assert third.acquire(blocking=False)
