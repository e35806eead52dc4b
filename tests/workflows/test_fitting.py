import json
from random import Random

import pytest
from click.testing import CliRunner

from tests import needs
from tests.support import no_compiler, summary_of, wafsim
from wafsim.cli.model import model
from wafsim.engines.native.cost_model.recipes import price
from wafsim.engines.native.cost_model.unit_costs import UnitCosts
from wafsim.workflows.fitting import fit, regression
from wafsim.workflows.fitting.exercise_traffic import exercise_traffic
from wafsim.workflows.fitting.regression import Observation, fit_costs


def observations(costs, noise):
    random = Random(0)
    for _ in range(2000):
        amounts = {unit: 10 ** random.uniform(0, 3) for unit in random.sample(list(costs), 3)}
        yield Observation(amounts, price(costs, amounts) * random.uniform(1 - noise, 1 + noise))


def few_requests(seed):
    """These exercise every unit; more, or larger documents, would only make the costs better."""
    firsts = (group[0] for group in exercise_traffic(seed))
    return [[each] for each in firsts if not (each.body.startswith(b"{") and len(each.body) > 1500)]


def test_known_costs_are_found_again_without_bias():
    costs = {"a": 900, "b": 40, "c": 0.5, "d": 7, "e": 3}
    assert fit_costs(list(observations(costs, 0)), {}) == pytest.approx(costs, rel=1e-3)
    assert fit_costs(list(observations(costs, 0.5)), {}) == pytest.approx(costs, rel=0.1)


def test_no_cost_is_negative():
    found = fit_costs([Observation({"a": 1}, 10), Observation({"a": 1, "b": 1}, 8)], {})
    assert found == {"a": pytest.approx(9), "b": 0}


def test_a_known_cost_stays_as_it_is():
    assert fit_costs([Observation({"a": 1, "b": 4}, 10)], {"b": 1}) == {"a": pytest.approx(6)}


def test_a_refit_has_the_shipped_units_and_can_be_used(tmp_path, monkeypatch):
    needs.probe()
    monkeypatch.setattr(fit, "exercise_traffic", few_requests)
    monkeypatch.setattr(fit, "_RULE_SETS", 4)
    monkeypatch.setattr(regression, "_SWEEPS", 50)
    arguments = ["fit", "--rounds=1", "--format=json", "--out", str(tmp_path / "model")]
    fitted = json.loads(CliRunner().invoke(model, arguments, catch_exceptions=False).stdout)
    assert set(fitted["ns"]) == set(UnitCosts.load().ns)
    summary = summary_of("demo", "--model", tmp_path / "model")
    assert (summary["cost"]["basis"], summary["rules"][0]["total_ns"] > 0) == ("modeled", True)


def test_without_the_probe_nothing_is_fitted(tmp_path):
    needs.libmodsecurity()
    done = wafsim("model", "fit", "--out", tmp_path / "model", env=no_compiler(tmp_path))
    assert (done.returncode, (tmp_path / "model").exists()) == (2, False)
    assert "fitting needs the probe" in done.stderr
