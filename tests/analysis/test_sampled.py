"""Whatever reads a run must weight a sample's costs."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests.replay.budget.fakes import run_in_full, run_on_budget, shop
from wafsim.analysis.capacity.costed import Costed
from wafsim.analysis.cost_changes import Edits, cost_change
from wafsim.analysis.endpoints import costliest_endpoints
from wafsim.analysis.ranking import summarize_cost
from wafsim.analysis.request_costs import cost_histogram
from wafsim.analysis.rescaled_run import on_target
from wafsim.hardware.targets import find_target
from wafsim.model.score import Score
from wafsim.workflows.stored.stand_ins import StandIns

SHOP = shop()


@pytest.fixture(scope="module")
def sampled():
    with closing(run_on_budget(SHOP, 1.2)) as run:
        run.facts.host = replace(run.facts.host, score=Score(1, 2, 1))
        yield run


@pytest.fixture(scope="module")
def full():
    with closing(run_in_full(SHOP)) as run:
        yield run


def test_the_histogram_holds_all_requests_and_all_time(sampled):
    bins = cost_histogram(sampled, 20)
    assert sum(each.requests for each in bins) == pytest.approx(len(SHOP), abs=5)
    assert sum(each.total_ns for each in bins) == pytest.approx(sampled.timed.total_ns)


def test_endpoints_of_one_stratum_keep_their_own_costs(sampled, full):
    found, truth = (
        {each.path: each for each in costliest_endpoints(run, 9, False).listed}
        for run in (sampled, full)
    )
    assert sum(each.total_ns for each in found.values()) == pytest.approx(sampled.timed.total_ns)
    assert sum(each.sampled for each in found.values()) == sampled.facts.sampling.timed
    assert found["/import"] == replace(truth["/import"], share=found["/import"].share, sampled=2)
    for path, each in truth.items():
        assert (found[path].requests, found[path].blocked) == (each.requests, each.blocked)
        assert found[path].mean_ns == pytest.approx(each.mean_ns, rel=0.2)


def test_an_endpoint_that_was_not_timed_has_an_estimate_but_no_slowest_request():
    traffic = [replace(each, uri=b"/" + bytes([97 + n % 26])) for n, each in enumerate(SHOP)]
    with closing(run_on_budget(traffic, 0.01)) as run:
        untimed = [each for each in costliest_endpoints(run, 99, False).listed if not each.sampled]
    assert untimed
    assert all(each.mean_ns and (each.max_ns, each.slowest) == (None, None) for each in untimed)


def test_capacity_gets_every_request_with_the_cost_of_one_like_it(sampled, full):
    found, truth = (Costed.of(run, stops=True) for run in (sampled, full))
    for column in ("numbers", "times", "stopped", "static", "received"):
        assert np.array_equal(getattr(found, column), getattr(truth, column))
    assert found.waf.sum() == pytest.approx(sampled.timed.total_ns / 1e9)
    assert found.waf[found.static].mean() == pytest.approx(truth.waf[truth.static].mean(), rel=0.15)
    assert np.sort(found.waf)[-3:] == pytest.approx(np.sort(truth.waf)[-3:], rel=0.5)
    glimpse = Costed.of(sampled, stops=True, every=7)
    assert (len(glimpse), glimpse.waf.mean()) == (285, pytest.approx(found.waf.mean()))


def test_rescaling_moves_the_total_its_interval_and_the_requests_alike(sampled):
    before = summarize_cost(sampled)
    with on_target([sampled], find_target("t3.medium")) as view:
        after, factor = summarize_cost(view.runs[0]), view.hardware.factor
        weighted = view.runs[0].timed_where("TRUE").total_ns
    assert abs(factor - 1) > 0.1
    assert weighted == pytest.approx(after.total_ns, rel=1e-5)
    for name in ("total_ns", "total_low_ns", "p50_ns", "max_ns"):
        assert getattr(after, name) == pytest.approx(factor * getattr(before, name), rel=0.01)


def test_kept_requests_are_a_uniform_sample_and_stand_for_the_whole_run(sampled):
    uniform = "SELECT avg(method = CAST('POST' AS BLOB)) FROM requests JOIN {} ON request = number"
    assert sampled.value(uniform.format("cost_vectors") + " WHERE sampled") < 0.09
    assert sampled.value(uniform.format("sample")) < 0.09
    drawn = StandIns(sampled).draw(1e8)
    costs = [each.weight * sum(json.loads(each.exchange.id).values()) for each in drawn]
    assert sum(costs) == pytest.approx(sampled.timed.total_ns, rel=0.1)


def test_another_draw_is_no_change_in_cost_but_a_slower_rule_is(sampled, full):
    def slowed(exchange):
        times = json.loads(exchange.id)
        return replace(exchange, id=json.dumps(times | {"head": 2 * times["head"]}))

    edits = Edits(rules={"head"})
    for seed in range(1, 4):
        with closing(run_on_budget(SHOP, 1, seed=seed)) as other:
            for before in (sampled, full):
                change = cost_change(before, other, edits)
                assert (change.significant, change.rules, change.work_after) == (False, [], None)
    with closing(run_on_budget(list(map(slowed, SHOP)), 1.2)) as slower:
        change = cost_change(sampled, slower, edits)
    assert [row.id for row in change.rules] == ["head"]
    assert 0 < change.low < full.totals.rules["head"].total_ns / full.timed.total_ns < change.high
