import pytest

from wafsim.analysis.uncertainty import standings


def ranks(costs, error):
    found = standings(costs, dict.fromkeys(costs, error), sum(costs.values()))
    return {rule: (each.rank_best, each.rank_worst) for rule, each in found.items()}


def test_rules_tie_where_their_difference_is_within_its_interval():
    costs = {"a": 1000, "b": 520, "c": 500, "d": 480, "e": 100}
    assert ranks(costs, 1) == {rule: (n, n) for n, rule in enumerate(costs, 1)}
    assert ranks(costs, 10) == {"a": (1, 1), "b": (2, 3), "c": (2, 4), "d": (3, 4), "e": (5, 5)}
    assert ranks({"a": 5, "b": 5}, 0) == {"a": (1, 2), "b": (1, 2)}


def test_a_share_is_less_certain_through_its_own_error_and_through_the_others():
    found = standings({"a": 900, "b": 100}, {"a": 100, "b": 0}, 1000)
    for rule, share in (("a", 0.9), ("b", 0.1)):
        assert found[rule][:2] == pytest.approx((share - 0.0196, share + 0.0196))


def test_many_rules_get_ranks_that_hold_their_place():
    costs = {str(number): 5000 - number for number in range(3000)}
    assert all(best <= int(rule) + 1 <= worst for rule, (best, worst) in ranks(costs, 1).items())
