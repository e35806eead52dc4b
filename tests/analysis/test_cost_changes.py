"""Changes in cost between runs whose times are made up, so that the truth is known."""

import random

import pytest

from tests.small_runs import request
from wafsim.analysis.cost_changes import Edits, cost_change
from wafsim.model.cost import RuleCost, Totals, Work
from wafsim.model.noise import Noise
from wafsim.model.outcome import Outcome
from wafsim.model.rules import EngineInfo, LoadedRules, RuleInfo
from wafsim.runs.facts import Facts, Host
from wafsim.runs.recorder import Recorder

ENGINE = EngineInfo("given", "1", times_rules=True, systematic_error=0.05)
TIMES = {str(rule): 1_000_000 for rule in range(20)}


def timed(times, slowness=1.0, calls=None, seed=None):
    draw = random.Random(seed)
    noise = 0 if seed is None else 0.05
    rules = {
        rule: RuleCost(
            1,
            operator=Work(
                (calls or {}).get(rule, 1), 9, round(ns * slowness * draw.gauss(1, noise))
            ),
        )
        for rule, ns in times.items()
    }
    recorder = Recorder(LoadedRules(ENGINE, tuple(map(RuleInfo, rules))))
    total = sum(cost.total_ns for cost in rules.values())
    recorder.add([request("/")], [Outcome(cost_ns=total)], Totals(rules=rules, noise=Noise(1)))
    return recorder.finish(Facts("0", 0.0, ENGINE, Host.current(), timed=True))


def test_a_slower_machine_is_no_change():
    change = cost_change(timed(TIMES), timed(TIMES, 2.5), Edits())
    assert (change.significant, change.change, change.rules) == (False, 0, [])
    assert change.speed_factor == pytest.approx(2.5)


def test_an_added_rule_shows_on_a_faster_machine():
    change = cost_change(timed(TIMES), timed(TIMES | {"new": 2_000_000}, 0.5), Edits({"new"}))
    assert change.after.total_ns < change.before.total_ns
    assert change.significant
    assert change.change == pytest.approx(0.1)
    assert change.low < 0.1 < change.high
    assert [(row.id, row.before_ns, row.after_ns) for row in change.rules] == [
        ("new", 0, 2_000_000)
    ]


def test_a_removed_rule_saves_what_it_cost():
    change = cost_change(timed(TIMES | {"old": 5_000_000}), timed(TIMES, 3), Edits({"old"}))
    assert change.change == pytest.approx(-0.2)
    assert change.rules[0].high_ns < 0


def test_a_slower_operator_with_the_same_counts_is_found_and_a_small_difference_is_not():
    after = timed(TIMES | {"1": 3_000_000, "2": 1_050_000}, 1.7)
    change = cost_change(timed(TIMES), after, Edits({"1", "2"}))
    assert [(row.id, row.same_work) for row in change.rules] == [("1", True)]
    assert change.rules[0].change_ns == pytest.approx(2_000_000, rel=0.01)


def test_an_unedited_rule_counts_when_its_work_differs():
    change = cost_change(timed(TIMES), timed(TIMES | {"3": 4_000_000}, calls={"3": 4}), Edits())
    assert [(row.id, row.same_work) for row in change.rules] == [("3", False)]


def test_slightly_other_work_is_judged_by_its_counts_unless_the_clock_objects():
    before, more = timed(TIMES, calls=dict.fromkeys(TIMES, 100)), dict.fromkeys(TIMES, 101)
    change = cost_change(before, timed(TIMES, 2, more, seed=1), Edits())
    assert (change.change, change.rules) == (pytest.approx(0.01, abs=0.001), [])
    assert change.high - change.low < 0.03
    change = cost_change(before, timed(TIMES | {"7": 21_000_000}, 2, more, seed=1), Edits())
    assert [row.id for row in change.rules] == ["7"]
    assert change.low < 1 < change.high


def test_without_a_control_only_a_large_change_is_significant():
    def change(ns):
        return cost_change(timed({"a": 1000}), timed({"a": ns}), Edits({"a"}))

    assert change(1500).speed_factor is None
    assert (change(1500).significant, change(5000).significant) == (False, True)


def test_a_rule_that_moved_is_compared_with_itself():
    before, after = timed({"a": 1000, "b": 9000}), timed({"b": 1000, "c": 9000})
    assert cost_change(before, after, Edits(moved={"a": "b", "b": "c"})).change == 0


def test_intervals_hold_the_true_change():
    truth = TIMES | {"1": 2_000_000, "2": 1_500_000}
    changes = [
        cost_change(
            timed(TIMES, seed=n), timed(truth, 1 + n / 20, seed=-n - 1000), Edits({"1", "2"})
        )
        for n in range(40)
    ]
    assert sum(each.low <= 0.075 <= each.high for each in changes) >= 38
    assert all(each.significant for each in changes)
