import random

import pytest

from wafsim.analysis.significance import Estimate, t_quantile


@pytest.mark.parametrize(
    ("tail", "freedom", "published"),
    [
        (0.025, 1, 12.706),
        (0.025, 2, 4.303),
        (0.005, 5, 4.032),
        (0.0005, 6, 5.959),
        (0.025, 30, 2.042),
    ],
)
def test_quantiles_are_those_of_the_tables(tail, freedom, published):
    assert t_quantile(tail, freedom) == pytest.approx(published, abs=0.001)


def test_measurements_that_happen_to_agree_give_no_narrow_interval():
    assert Estimate.of([5.0, 5.0], 1.0).high(0.005) > 7


def test_many_measurements_overrule_the_expected_scatter():
    draw = random.Random(1)
    estimate = Estimate.of([draw.gauss(0, 10) for _ in range(400)], 1.0)
    assert estimate.error == pytest.approx(10 / 20, rel=0.1)


def test_a_doubling_and_a_halving_are_no_change():
    assert Estimate.of_changes([1.0, -0.5], 0.01).mean == pytest.approx(0)
