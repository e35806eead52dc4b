"""The histogram, the slowest requests and the endpoints."""

from dataclasses import astuple, replace
from itertools import pairwise

import pytest

from tests.small_runs import SCORING, request, run_of
from wafsim.analysis.endpoints import costliest_endpoints
from wafsim.analysis.request_costs import cost_histogram, slowest_requests
from wafsim.model.outcome import Outcome

TOKEN = "Zk3Qw9xT7bLp2Vn8Rj5Yc1Hd"


def costing(*pairs):
    """Each request with its cost. One without did not finish."""
    costs = (ns for _, ns in pairs)

    def change(outcome):
        ns = next(costs)
        return Outcome("timeout", failure="slow") if ns is None else replace(outcome, cost_ns=ns)

    return run_of(SCORING, *(each for each, _ in pairs), timed=True, change=change)


@pytest.mark.parametrize("costs", [[5], [0], [0, 0, 1], [7, 7, 8], [0, 3, 900, 901, 10**10]])
def test_each_request_is_in_the_one_bin_that_holds_its_cost(costs):
    bins = cost_histogram(costing(("/", None), *(("/", ns) for ns in costs)), 8)
    assert (bins[0].low_ns, bins[-1].high_ns) == (min(costs), max(costs) + 1)
    assert len(bins) <= 8
    assert all(one.high_ns == other.low_ns for one, other in pairwise(bins))
    for each in bins:
        inside = [ns for ns in costs if each.low_ns <= ns < each.high_ns]
        assert (each.requests, each.total_ns) == (len(inside), sum(inside))


def test_bins_are_equal_on_a_log_scale():
    bins = cost_histogram(costing(("/", 10), ("/", 9999)), 3)
    assert [each.low_ns for each in bins] == [10, 100, 1000]


def test_the_slowest_come_first_and_masked():
    run = costing(("/a", 1), (f"/r/{TOKEN}?password=x", 30), ("/c", None), ("/?q=union+select", 20))
    assert [(r.number, r.uri, r.cost_ns, r.blocked) for r in slowest_requests(run, 2, False)] == [
        (2, "/r/***?password=***", 30, False),
        (4, "/?q=union+select", 20, True),
    ]
    assert [r.uri for r in slowest_requests(run, 9, True)][::2] == [f"/r/{TOKEN}?password=x", "/a"]


def test_endpoints_fold_ids_tokens_and_queries_and_pool_the_rest():
    run = costing(
        *(("/p/1?q=union+select", 10), ("/p/22", 50), ("/p/3", None)),
        *((f"/r/{TOKEN}", 15), (f"/r/{TOKEN[::-1]}", 15)),
        *((request("/p/1", method="PUT"), 6), ("/other", 4)),
    )
    found = costliest_endpoints(run, 2, False)
    assert list(map(astuple, found.listed)) == [
        ("GET", None, "/p/{id}", 3, 1, 60, 0.6, 30, 50, 2, None),
        ("GET", None, "/r/{token}", 2, 0, 30, 0.3, 15, 15, found.listed[1].slowest, None),
    ]
    assert (found.others, found.other_requests, found.other_ns) == (2, 2, 10)


def test_the_host_is_named_only_where_there_are_several():
    def names(*hosts):
        run = run_of(SCORING, *(request("/", headers=((b"Host", host),)) for host in hosts))
        return [each.name for each in costliest_endpoints(run, 9, False).listed]

    assert names(b"a.example", b"A.example") == ["GET /"]
    assert names(b"a.example", b"user:pass@b.example") == ["GET a.example/", "GET b.example/"]


def test_without_costs_there_are_only_counts():
    run = run_of(SCORING, "/a", "/b", "/b")
    assert cost_histogram(run, 8) == slowest_requests(run, 8, False) == []
    found = costliest_endpoints(run, 9, False).listed
    assert [(e.path, e.requests, e.total_ns) for e in found] == [("/b", 2, None), ("/a", 1, None)]
