"""Intervals against simulated measurements, whose true costs are known."""

from random import Random

import pytest

from wafsim.model.noise import Noise

RULES = [str(number) for number in range(60)]
TRUE_NS = 5000


def simulated_pass(random, requests, jitter=0.0, drift=0.0, spike_chance=0.0, speed=1.0):
    drifts = {rule: random.gauss(1, drift) for rule in RULES}
    return [
        {
            rule: speed * TRUE_NS * drifts[rule] * random.gauss(1, jitter)
            + 20_000 * (random.random() < spike_chance)
            for rule in RULES
        }
        for _ in range(requests)
    ]


@pytest.mark.parametrize("sources", [{"jitter": 0.1}, {"drift": 0.05}, {"spike_chance": 0.02}])
def test_the_predicted_variance_is_that_of_the_totals(sources):
    random, noise = Random(0), Noise()
    for _ in range(20):
        noise += Noise.between(*(simulated_pass(random, 8, **sources) for _ in range(2)))
    totals = [
        sum(times[rule] for times in replay)
        for replay in (simulated_pass(random, 20, **sources) for _ in range(10))
        for rule in RULES
    ]
    mean = sum(totals) / len(totals)
    variance = sum((total - mean) ** 2 for total in totals) / len(totals)
    assert 0.7 < noise.variance(20 * TRUE_NS, 20 * TRUE_NS**2) / variance < 1.5


def test_a_change_of_the_machines_speed_is_no_noise_of_a_rule():
    random = Random(0)
    noise = Noise.between(simulated_pass(random, 4), simulated_pass(random, 4, speed=2))
    assert noise.variance(10**6, 10**12) == pytest.approx(0, abs=1e-6)
    assert noise.speed_variation == pytest.approx(0.49, abs=0.01)


def test_passes_with_nothing_to_compare():
    assert Noise.between([], []) == Noise.between([{"1": 0}], [{"1": 5}]) == Noise()
    assert Noise.between([{"1": 5}], [{"2": 5}]).variance(5, 25) == 0
