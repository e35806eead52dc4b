"""The cost checks on made-up times."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest

from wafsim.analysis.gate.cost_checks import cost_checks, is_settled
from wafsim.analysis.gate.result import Edits
from wafsim.analysis.gate.sides import Sides
from wafsim.analysis.paired_costs import PairedCosts
from wafsim.model.budgets import Budgets
from wafsim.model.cost import RuleCost, Totals, Work
from wafsim.model.paired import PairedRequest, Timing
from wafsim.model.rules import RuleInfo

MS = 10**6
USUAL = {str(rule): 10 * MS for rule in range(1, 11)}


def timing(rules, factor=1.0):
    return Timing(round(factor * sum(rules.values())), {r: factor * ns for r, ns in rules.items()})


def request(before, after, factor=1.0, weight=1.0):
    return PairedRequest(weight, {0: (timing(before), timing(after, factor))})


def sides(before, after, changed=(), moved=None):
    def run(rules):
        return SimpleNamespace(
            rules={r: RuleInfo(r, "r.conf", 7, source="ctl:x" * r.startswith("c")) for r in rules},
            totals=Totals(
                rules={r: RuleCost(1, operator=Work(1, 1, ns)) for r, ns in rules.items()}
            ),
        )

    moved = moved or {}
    added = [rule for rule in after if rule not in before and rule not in moved.values()]
    removed = [rule for rule in before if rule not in after and rule not in moved]
    return Sides(run(before), run(after), Edits(added, removed, list(changed)), moved, lambda r: r)


def judged(before, after, factors=(1, 1), budgets=None, **edits):
    both = sides(before, after, **edits)
    costs = PairedCosts(both.successors)
    for factor in factors:
        costs.add([request(before, after, factor)] * 3)
    return cost_checks(costs, both, budgets or Budgets())


def statuses(checks):
    return [check.status for check in checks]


def test_an_added_rule_is_named_with_its_place_and_share():
    total, p99, rule = judged(USUAL, USUAL | {"99": 10 * MS})
    assert statuses([total, p99, rule]) == ["failed", "passed", "failed"]
    (culprit,) = total.rules
    assert (culprit.id, culprit.file, culprit.line, culprit.edit) == ("99", "r.conf", 7, "added")
    assert culprit.cost.change_percent == 10
    assert (total.cost.before_ns, total.cost.after_ns) == (100 * MS, 110 * MS)


def test_a_slower_regex_is_named_though_no_count_changed():
    total, _, _ = judged(USUAL, USUAL | {"3": 20 * MS}, changed=["3"])
    assert [(each.id, each.edit) for each in total.rules] == [("3", "changed")]
    assert "the same counts of work, so a step got slower" in total.rules[0].reason


def test_a_rule_that_slows_the_others_is_the_first_suspect():
    after = dict.fromkeys(USUAL, 11 * MS) | {"98": 100, "c1": 100}
    total, _, rule = judged(USUAL, after)
    assert (total.status, rule.status) == ("failed", "passed")
    assert total.rules[0].id == "c1"


def test_a_saving_elsewhere_does_not_hide_one_rule():
    total, _, rule = judged(USUAL, USUAL | {"1": 20 * MS, "2": 1}, (1, 1, 1), changed=["1", "2"])
    assert (total.status, rule.status) == ("passed", "failed")
    assert [each.id for each in rule.rules] == ["1"]


@pytest.mark.parametrize("moved", [{}, {"10": "77"}])
def test_a_rule_under_a_new_id_is_no_new_cost(moved):
    after = {("77" if rule == "10" else rule): ns for rule, ns in USUAL.items()}
    assert statuses(judged(USUAL, after, moved=moved)) == ["passed"] * 3


def test_a_significant_change_within_the_budget_passes():
    total, _, _ = judged(USUAL, USUAL | {"99": 3 * MS}, [1] * 10)
    assert total.cost.low_percent > 0
    assert total.status == "passed"


def test_a_change_over_the_budget_that_may_be_noise_is_inconclusive():
    total, _, _ = judged(USUAL, USUAL, (1, 1.21))
    assert total.cost.change_percent == 10
    assert total.status == "inconclusive"


def slow_tail(budgets):
    """The total rises by 10%, all of it in two requests of a hundred."""
    after = USUAL | {"3": 510 * MS}
    costs = PairedCosts({})
    for _ in range(3):
        costs.add([request(USUAL, USUAL, weight=98), request(USUAL, after, weight=2)])
    return cost_checks(costs, sides(USUAL, after, ["3"]), budgets)


def test_the_defaults_do_not_undercut_a_wider_budget():
    assert statuses(slow_tail(Budgets(50))) == ["passed", "reported", "passed"]


def test_p99_names_the_rule_of_the_slow_requests():
    total, p99, _ = slow_tail(Budgets(50, max_p99_increase=100))
    assert (total.cost.change_percent, p99.cost.change_percent) == (10, 500)
    assert (p99.status, [each.id for each in p99.rules]) == ("failed", ["3"])


def test_a_rule_s_time_at_p99_is_right_where_much_is_spent_outside_the_rules():
    costs = PairedCosts({})
    before, after = Timing(10 * MS, {"1": MS}), Timing(14 * MS, {"1": MS, "2": 4 * MS})
    costs.add([PairedRequest(3, {0: (before, after)})])
    assert costs.rules_at_p99()["2"].after_ns == pytest.approx(4 * MS)


def test_a_rule_is_called_slower_only_if_that_is_significant():
    costs = PairedCosts({})
    for _ in range(3):
        outside = Timing(130 * MS, USUAL | {"3": 10 * MS + 100})
        costs.add([PairedRequest(1, {0: (timing(USUAL), outside)})])
    (named,) = cost_checks(costs, sides(USUAL, USUAL), Budgets())[0].rules
    assert named.reason.endswith("the same counts of work")


def test_without_times_for_rules_the_edited_ones_are_suspects():
    costs = PairedCosts({})
    for _ in range(2):
        costs.add([PairedRequest(1, {0: (Timing(100 * MS, {}), Timing(120 * MS, {}))})])
    total, _, rule = cost_checks(costs, sides(USUAL, USUAL | {"99": 1}), Budgets())
    assert (total.status, rule.status) == ("failed", "not_checked")
    assert [each.id for each in total.rules] == ["99"]


def test_a_disturbed_pass_does_not_count():
    passes = {n: (timing(USUAL), timing(USUAL, factor)) for n, factor in enumerate((1, 3, 1))}
    costs = PairedCosts({})
    costs.add([PairedRequest(1, passes)])
    assert costs.total().change.mean == 0


@pytest.mark.parametrize(
    ("added", "noise", "budget", "least", "most"),
    [(0, 0.01, 5, 0, 0), (0, 0.04, 5, 0, 2), (0, 0.01, 0, 0, 2), (10, 0.02, 5, 100, 100)],
)
def test_failures_in_100_gates_that_look_after_each_pair(added, noise, budget, least, most):
    draw, budgets, after = random.Random(0), Budgets(budget), USUAL | {"99": added * MS}
    both, found = sides(USUAL, after), Counter()
    for _ in range(100):
        costs = PairedCosts({})
        while len(costs) < 8 and not is_settled(costs, budgets):
            costs.add([request(USUAL, after, draw.gauss(1, noise))])
        found["failed" in statuses(cost_checks(costs, both, budgets))] += 1
    assert least <= found[True] <= most


@pytest.mark.parametrize(("factor", "expected"), [(1.2, 0.1), (0.8, 0.1), (2, 1.2)])
def test_controls_take_out_a_slower_process_but_not_a_large_indirect_effect(factor, expected):
    after = USUAL | {"3": 20 * MS}
    controls = sides(USUAL, after).controls
    costs = PairedCosts({}, controls=controls)
    costs.add([request(USUAL, after, factor)])
    assert costs.total().change.mean == pytest.approx(expected)


def test_one_dominant_rule_is_no_control():
    rules = USUAL | {"3": 100 * MS}
    assert not sides(rules, rules).controls
