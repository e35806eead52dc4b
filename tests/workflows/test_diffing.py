"""The whole comparison of two runs: causes, counts, and when costs are refused."""

from dataclasses import asdict, replace

import pytest

from tests.small_runs import SCORING, edited, request, run_of
from wafsim.model.outcome import Outcome
from wafsim.workflows.diffing.job import diff_runs

ATTACK = "/a?q=union+select"
EXCLUSION = 'SecRule REQUEST_FILENAME "@streq %s" "id:%d,phase:1,pass,nolog,%s"\n'


def causes(rules, *traffic):
    diff = diff_runs(run_of(SCORING, *traffic), run_of(rules, *traffic))
    changes = diff.newly_blocked + diff.newly_allowed
    return [[(cause.kind, cause.subject) for cause in each.causes] for each in changes]


@pytest.mark.parametrize(
    ("old", "new", "sent", "cause"),
    [
        ("limit=5", "limit=3", "/?a=odd", ("setting", "tx.limit")),
        ("@ge %{tx.limit}", "@ge 3", "/?a=odd", ("changed", "99")),
        ("level=1", "level=2", "/?a=strict", ("setting", "tx.level")),
        ("GET POST", "GET PUT", request("/", method="PUT"), ("setting", "tx.methods")),
        ("=+3", "=+5", "/?a=odd", ("changed", "12")),
        ("id:13,phase:2,pass", "id:16,phase:2,deny", "/?a=note", ("added", "16")),
        ("SecMarker", "SecRuleRemoveById 11\nSecMarker", ATTACK, ("removed", "11")),
        ("SecMarker", "SecRuleUpdateTargetById 11 !ARGS:q\nSecMarker", ATTACK, ("changed", "11")),
        (
            "Access On",
            "Access Off",
            request("/", b"q=union select"),
            ("setting", "SecRequestBodyAccess"),
        ),
    ],
)
def test_the_edit_behind_a_verdict_is_named(old, new, sent, cause):
    assert causes(edited(SCORING, old, new), sent) == [[cause]]


def test_of_several_exclusions_each_request_gets_its_own():
    exclusions = (
        ("/a", 2, "ctl:ruleRemoveTargetById=11;ARGS:q"),
        ("/b", 3, "ctl:ruleRemoveByTag=sql"),
        ("/c", 4, "setvar:tx.limit=50"),
    )
    rules = SCORING + "".join(EXCLUSION % each for each in exclusions)
    traffic = [f"/{path}?q=union+select" for path in "abcd"]
    assert causes(rules, *traffic) == [[("exclusion", rule)] for rule in "234"]


DENY = 'SecRule ARGS "@contains odd" "id:1,phase:2,deny"\n'


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize(
    "action", ["allow", "pass,ctl:ruleRemoveById=1", "pass,ctl:ruleEngine=Off", "pass,skip:1"]
)
def test_a_rule_that_moves_past_one_that_it_steers_is_the_cause(action, is_reversed):
    steering = f'SecRule REQUEST_URI "@beginsWith /app" "id:2,phase:2,nolog,{action}"\n'
    texts = [DENY + steering, steering + DENY][:: -1 if is_reversed else 1]
    diff = diff_runs(*(run_of("SecRuleEngine On\n" + each, "/app?a=odd") for each in texts))
    order = f"now {'after' if is_reversed else 'before'} 1"
    assert diff.rules.details == {"2": {"order": order}}
    assert [(each.kind, each.subject) for each in diff.groups[0].causes] == [("changed", "2")]


def test_order_counts_between_a_score_and_its_judge_but_not_among_scores():
    odd, note = SCORING.splitlines(keepends=True)[6:8]
    others = edited(SCORING, odd, "")
    assert not diff_runs(run_of(SCORING), run_of(edited(others, note, note + odd))).rules.changed
    diff = diff_runs(run_of(SCORING), run_of(others + odd))
    assert diff.rules.details == {"12": {"order": "now after 99"}}


def test_a_severity_counts_where_a_rule_reads_it():
    def compared(more, level):
        rule = 'SecRule ARGS "odd" "id:1,phase:2,pass,severity:%s"\n' + more
        return diff_runs(*(run_of(rule % each, "/?a=odd") for each in ("CRITICAL", level)))

    judge = 'SecRule HIGHEST_SEVERITY "@le 2" "id:2,phase:2,deny"'
    assert compared("", "NOTICE").rules.reworded == compared(judge, "2").rules.reworded == ["1"]
    (cause,) = compared(judge, "NOTICE").groups[0].causes
    assert cause.text == "1 changed (severity: 2 → 5)"


def test_a_message_counts_where_a_ctl_selects_by_it():
    rules = EXCLUSION % ("/a", 2, "ctl:ruleRemoveByMsg=SQL") + SCORING
    runs = (run_of(each, dialect="v2") for each in (rules, edited(rules, "'SQL'", "'Query'")))
    assert diff_runs(*runs).rules.details == {"11": {"message": "-SQL"}}


def test_an_exclusion_of_another_variable_is_no_cause():
    rules = edited(SCORING, "union", "onion")
    rules += EXCLUSION % ("/a", 2, "ctl:ruleRemoveTargetById=11;REQUEST_COOKIES")
    assert causes(rules, ATTACK) == [[("changed", "11")]]


def test_labels_say_what_is_better_and_what_is_worse():
    rules = edited(edited(SCORING, "limit=5", "limit=3"), "union", "onion")
    labelled = [("/?a=odd", "benign")] * 3 + [("/?a=odd", "attack"), ("/?a=odd", None)]
    labelled += [(ATTACK, "attack")] * 2 + [(ATTACK, "benign")] * 4
    traffic = [request(uri, label=label) for uri, label in labelled]
    diff = diff_runs(run_of(SCORING, *traffic), run_of(rules, *traffic))
    counts = diff.counts
    assert (counts.newly_blocked, counts.newly_allowed, counts.unlabelled) == (5, 6, 1)
    assert (counts.new_false_positives, counts.newly_caught_attacks) == (3, 1)
    assert (counts.fixed_false_positives, counts.newly_missed_attacks) == (4, 2)
    assert [group.requests for group in diff.groups] == [4, 3, 2, 1, 1]


def test_long_lists_are_cut_and_still_counted(monkeypatch):
    monkeypatch.setattr("wafsim.workflows.diffing.verdict_report.MAX_LISTED", 2)
    traffic = ["/?a=odd"] * 5
    diff = diff_runs(run_of(SCORING, *traffic), run_of(edited(SCORING, "t=5", "t=3"), *traffic))
    assert (len(diff.newly_blocked), diff.counts.newly_blocked, diff.groups[0].requests) == (
        2,
        5,
        5,
    )


def test_two_replays_of_the_same_rules_do_not_differ():
    diff = diff_runs(*(run_of(SCORING, "/", ATTACK, timed=True) for _ in range(2)))
    assert (diff.cost.significant, diff.cost.rules, diff.groups, diff.warnings) == (
        False,
        [],
        [],
        [],
    )
    assert diff.cost.work_before == diff.cost.work_after


def test_costs_are_refused_with_the_reason():
    before = run_of(SCORING, "/", "/b", timed=True)
    measured = run_of(SCORING, "/", "/b", timed=True)
    measured.facts.engine = replace(measured.facts.engine, basis="measured")
    outcomes = iter((Outcome(cost_ns=5), Outcome("timeout", failure="stuck")))
    others = {
        "--no-cost": run_of(SCORING, "/", "/b"),
        "engines differ": run_of(SCORING, "/", "/b", timed=True, dialect="v2"),
        "second's are measured": measured,
        "same requests": run_of(SCORING, "/", "/c", timed=True),
        "only one": run_of(SCORING, "/", "/b", timed=True, change=lambda _: next(outcomes)),
    }
    for reason, after in others.items():
        diff = diff_runs(before, after)
        assert diff.cost is None
        assert reason in diff.cost_not_compared


def test_another_host_is_a_warning():
    before, after = (run_of(SCORING, timed=True) for _ in range(2))
    after.facts.host = replace(after.facts.host, processor="another")
    diff = diff_runs(before, after)
    assert diff.cost is not None
    assert "different machines" in diff.warnings[0]


def test_a_secret_setting_is_masked():
    runs = [run_of(edited(SCORING, "tx.level=1", f"tx.api_key={key}")) for key in ("k3y", "n3w")]
    assert "k3y" not in str(asdict(diff_runs(*runs)))
    assert diff_runs(*runs, show_secrets=True).rules.settings[0].before == "k3y"
