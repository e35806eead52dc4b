"""Figures from runs whose outcomes are given, so that each can be checked by hand."""

from collections import Counter

from tests.engines.harness import get
from wafsim.analysis.summary import summarize
from wafsim.model.cost import RuleCost, Totals, Work
from wafsim.model.outcome import Match, Outcome
from wafsim.model.rules import EngineInfo, LoadedRules, RuleInfo
from wafsim.runs.facts import Facts, Host
from wafsim.runs.recorder import Recorder

ENGINE = EngineInfo("given", "1", times_rules=True, sees_silent_rules=True)
RULES = (RuleInfo("a"), RuleInfo("b"), RuleInfo("sum", blocks=True, sums_score=True))
SUM = Match("sum")


def summary_of(outcomes, label=None, totals=None):
    recorder = Recorder(LoadedRules(ENGINE, RULES))
    recorder.add([get(label=label)] * len(outcomes), outcomes, totals or Totals())
    run = recorder.finish(Facts("0", 0.0, ENGINE, Host.current(), timed=True))
    try:
        return summarize(run)
    finally:
        run.close()


def blocked_by(rule, *matches):
    return Outcome(blocked=True, blocking_rule=rule, matches=matches)


def false_positives(summary):
    return {row.id: row.false_positives for row in summary.rules if row.false_positives}


def test_percentiles_leave_out_requests_that_did_not_finish():
    timed = [Outcome(cost_ns=ns) for ns in range(200, 0, -1)]
    summary = summary_of([*timed, Outcome("timeout", failure="stuck", failed_rule="a")])
    cost = summary.cost
    assert (cost.total_ns, cost.p50_ns, cost.p95_ns, cost.p99_ns, cost.max_ns) == (
        20100,
        100,
        190,
        198,
        200,
    )
    assert (summary.requests, summary.unfinished) == (201, 1)
    assert "stuck in rule a" in summary.warnings[0]


def test_ranking():
    rules = {
        "a": RuleCost(2, Work(2, 4, 10), {"trim": Work(4, 40, 20)}),
        "b": RuleCost(
            2,
            transformations={"trim": Work(1, 5, 5), "md5": Work(1, 5, 30)},
            operator=Work(1, 16, 25),
        ),
    }
    summary = summary_of(
        [Outcome(cost_ns=50)] * 2, totals=Totals(Counter(), rules, Counter(parsing=10))
    )
    assert [(r.id, r.total_ns, r.share, r.mean_ns) for r in summary.rules] == [
        ("b", 60, 0.6, 30),
        ("a", 30, 0.3, 15),
        ("sum", 0, 0, 0),
    ]
    assert [(t.name, t.calls, t.bytes, t.total_ns) for t in summary.transformations] == [
        ("md5", 1, 5, 30),
        ("trim", 5, 45, 25),
    ]
    assert summary.cost.outside_rules_ns == 10


def test_detection_rules_are_blamed_and_not_the_sum():
    outcomes = [
        blocked_by("sum", Match("a"), SUM),
        Outcome(matches=(Match("a"), Match("b"))),
        Outcome(),
    ]
    summary = summary_of(outcomes, "benign")
    assert false_positives(summary) == {"a": 2, "b": 1}
    assert (summary.labels.benign, summary.labels.benign_blocked) == (3, 1)
    assert false_positives(summary_of([blocked_by("sum", SUM)], "benign")) == {"sum": 1}
    assert (
        false_positives(summary_of(outcomes, "attack"))
        == false_positives(summary_of(outcomes))
        == {}
    )


def test_a_match_on_an_assumption_is_never_a_false_positive():
    doubtful = Match("a", evidence="assumed")
    outcomes = [
        blocked_by("sum", doubtful, SUM),
        blocked_by("sum", doubtful, Match("b"), SUM),
        blocked_by("b", doubtful, Match("b")),
    ]
    summary = summary_of(outcomes, "benign")
    assert false_positives(summary) == {"b": 2}
    assert (summary.labels.benign_blocked, summary.labels.benign_blocked_on_assumptions) == (1, 2)
