"""Cost arithmetic, on a clock that moves by 10 ns each time that it is read."""

from itertools import count

import pytest

from tests.engines.harness import SETTINGS, get, open_engine, rule_file
from tests.engines.scenarios.parts import link, rule
from wafsim.engines.native import meters, profiler
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import compile_plan
from wafsim.engines.protocol import Heartbeat
from wafsim.model.cost import Work
from wafsim.model.noise import Noise
from wafsim.seclang.dialect import V3
from wafsim.seclang.ruleset import load_rules

RULES = (
    SETTINGS
    + rule(1, "ARGS", "@streq a", "pass,t:trim,t:lowercase,setvar:tx.n=+1,setvar:tx.m=1,chain")
    + link("REQUEST_METHOD", "GET")
    + rule(2, "ARGS:none", "x", "pass")
)
REQUEST = get(b"/?x=+A+&y=bb")


def profile(stamp_cost_ns=0):
    with rule_file(RULES) as path:
        plan = compile_plan(load_rules([path], V3))
    timer = profiler.Profiler(plan, Persistence(1, True), count(0, 10).__next__, stamp_cost_ns)
    timer.start()
    timer.evaluate(REQUEST, 0.0)
    timer.stop()
    timer.book()
    return timer


def test_each_step_gets_its_own_counts_and_time():
    rules = profile().totals.rules
    chain = rules["1"]
    assert chain.evaluations == 1
    assert chain.targets == Work(calls=2, size=3, ns=20)
    assert chain.transformations == {"trim": Work(2, 5, 20), "lowercase": Work(2, 3, 20)}
    assert chain.operator == Work(calls=3, size=6, ns=30)
    assert chain.actions.calls == 2
    assert chain.variables == {
        b"ARGS:x": Work(1, 3, 30),
        b"ARGS:y": Work(1, 2, 30),
        b"REQUEST_METHOD": Work(1, 3, 10),
    }
    assert (rules["2"].targets, rules["2"].total_ns) == (Work(1, 0, 10), 10)


@pytest.mark.parametrize("pending_stamps", [1000, 1])
def test_rows_sum_to_the_total_however_often_they_are_booked(monkeypatch, pending_stamps):
    expected = profile().totals
    monkeypatch.setattr(profiler, "_MAX_PENDING_STAMPS", pending_stamps)
    timer = profile()
    assert timer.totals == expected
    assert timer.rule_ns == {rule: cost.total_ns for rule, cost in timer.totals.rules.items()}
    assert sum(timer.rule_ns.values()) + timer.totals.outside_ns.total() == timer.cost_ns


def test_the_cost_of_reading_the_clock_is_taken_out():
    assert profile(stamp_cost_ns=4).cost_ns * 10 == profile().cost_ns * 6
    assert profile(stamp_cost_ns=None).cost_ns == 0


def test_a_preempted_request_is_repeated_and_counted_once(monkeypatch):
    engine = open_engine(RULES, basis="measured")
    engine.run([REQUEST], True, Heartbeat())
    answers = [0, 1_000_000]
    monkeypatch.setattr(meters.PreemptionWatch, "paused_ns", lambda _: answers.pop())
    monkeypatch.setattr(meters.Rehearsals, "repeat_if_due", lambda _: Noise())
    totals = engine.run([REQUEST], True, Heartbeat()).totals
    assert (answers, totals.rules["1"].evaluations, totals.matches["1"]) == ([], 1, 1)
