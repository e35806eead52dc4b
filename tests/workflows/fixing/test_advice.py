import gzip
import json
from contextlib import closing
from dataclasses import asdict

import pytest

from tests.runs.test_run import STORED
from tests.small_runs import SCORING, run_of
from tests.workflows.fixing.support import RULES, fixes_of, timed_run, visit, visits
from tests.workflows.test_explain import DOCUMENT, SCRIPT
from wafsim import WafsimError
from wafsim.runs.run import Run
from wafsim.workflows.explaining.rule import explain_rule
from wafsim.workflows.fixing.advice import Adviser, advice_for
from wafsim.workflows.fixing.fix import Losses


def test_the_cause_is_named_and_the_least_risky_fix_comes_first():
    with timed_run() as run:
        advice = advice_for(run, "11")
        shown = json.loads(json.dumps(asdict(explain_rule(run, "11", 5).advice)))
    assert "goes to transformations: it runs a long chain of 3" in advice.why[0]
    assert advice.why[1].startswith("One huge variable, REQUEST_COOKIES:cart,")
    assert [(fix.kind, fix.place, fix.losses) for fix in advice.fixes] == [
        ("static", "before", Losses()),
        ("variable", "after", Losses()),
        ("removal", "after", Losses(matches=1, attacks=1, blocked=1, alone=1)),
    ]
    assert list(shown) == ["rule", "why", "fixes", "no_fix", "slowed_by", "slows", "unseen"]
    assert shown["fixes"][2]["directive"] == "SecRuleRemoveById 11"


@pytest.mark.parametrize("kind", ["static", "variable", "removal"])
def test_an_estimate_is_near_what_a_replay_with_the_fix_saves(kind):
    with timed_run() as run:
        fix, before = fixes_of(run)[kind], run.timed.total_ns
    with timed_run(fix.text + RULES if fix.place == "before" else RULES + fix.text) as run:
        assert fix.saving.share == pytest.approx(1 - run.timed.total_ns / before, rel=0.1)


def test_a_variable_that_the_rule_matched_on_is_not_left_out():
    with timed_run(requests=[*visits(), visit("/", "cart=evil")]) as run:
        assert list(fixes_of(run)) == ["static", "removal"]


def test_losses_count_only_what_that_fix_loses():
    lost = [visit("/a.png", "x=evil", label="attack"), visit("/a.png?q=evil")]
    with timed_run(requests=[*visits(), *lost]) as run:
        fixes = fixes_of(run)
    assert list(fixes) == ["variable", "static", "removal"]
    assert fixes["static"].losses == Losses(1, 1, 1, 1)
    assert fixes["removal"].losses == Losses(3, 2, 3, 3)
    assert "loses the rule's match in 1 request (1 labelled attack)" in fixes["static"].risk


def test_a_block_that_another_rule_shares_is_not_by_this_rule_alone():
    with timed_run(SCORING, ["/?a=union+select", "/?a=union+select+odd"]) as run:
        assert fixes_of(run)["removal"].losses == Losses(matches=2, blocked=2, alone=1)


def test_a_rule_that_only_logs_takes_no_share_in_a_block():
    rules = """SecRuleEngine On
SecRule ARGS "@rx evil" "id:10,phase:2,pass,log"
SecRule ARGS "@rx evil" "id:11,phase:2,deny,log"
"""
    with timed_run(rules, ["/?a=evil"]) as run:
        assert fixes_of(run)["removal"].losses == Losses(matches=1, blocked=1, alone=1)


def test_a_guard_takes_no_id_that_is_in_use():
    with timed_run(RULES + "SecRuleRemoveById 70000000-70000020\n") as run:
        assert '"id:70000021,' in fixes_of(run)["static"].directive


@pytest.mark.parametrize(
    "name",
    [
        'a" "b',
        "a|ARGS",
        "/.*/",
        "a,b",
        "a'",
        "back\\",
        "%{tx.0}",
        "${HOME}",
        "größe",
        "\udcff",
        "*",
    ],
)
def test_a_name_that_a_directive_cannot_hold_gets_into_none(name):
    with timed_run(requests=visits(name)) as run:
        advice = advice_for(run, "11")
    assert "One huge variable" in advice.why[1]
    assert [fix.kind for fix in advice.fixes] == ["static", "removal"]
    assert not any("REQUEST_COOKIES" in fix.text for fix in advice.fixes)


OTHER_ROLES = [
    ("1", "", "sets up or keeps"),
    ("14", "", "steers which other rules run"),
    ("99", "", "sums up or acts on"),
    ("20", 'SecRule ARGS "@rx a" "id:20,phase:2,pass,log,ctl:ruleRemoveById=11"', "steers"),
    ("20", 'SecRule ARGS "@rx a" "id:20,phase:2,allow,log"', "steers"),
    ("20", 'SecRule ARGS "@rx a" "id:20,phase:2,deny,setvar:ip.seen=+1"', "sets up"),
    ("20", 'SecRule ARGS "@rx a" "id:20,phase:1,pass,log,setvar:tx.level=2"', "sets up"),
    ("20", 'SecRule ARGS "@rx a" "id:20,phase:1,pass,log,setvar:tx.limit=9"', "sets up"),
    ("20", 'SecRule ARGS "@rx a" "id:20,phase:2,pass,nolog"', "sets up"),
    (
        "20",
        'SecRule ARGS "@rx z" "id:19,phase:1,pass,skip:1"\nSecRule ARGS a "id:20,phase:1,deny"',
        "steers",
    ),
]


@pytest.mark.parametrize(("rule", "added", "role"), OTHER_ROLES)
def test_a_rule_that_others_depend_on_has_a_cause_but_no_fix(rule, added, role):
    with timed_run(f"{SCORING}{added}\n", ["/?b=c"]) as run:
        advice = advice_for(run, rule)
    assert advice.why
    assert not advice.fixes
    assert f"because it {role}" in advice.no_fix


def test_a_run_without_costs_says_so():
    with closing(run_of(RULES, *visits())) as run:
        advice = advice_for(run, "11")
        with pytest.raises(WafsimError, match="no rule"):
            advice_for(run, "404")
    assert (advice.why, advice.fixes) == ((), ())
    assert "--no-cost" in advice.no_fix


@pytest.mark.parametrize(
    ("files", "engine"), [({"access.lua": SCRIPT}, "luajit"), ({"api.yaml": DOCUMENT}, "openapi")]
)
def test_other_languages_get_a_cause_and_no_directive(files, engine):
    with timed_run(files, ["/a?n=12", "/an-evil-path"], engine=engine) as run:
        costs = run.totals.rules
        advice = advice_for(run, max(costs, key=lambda rule: costs[rule].total_ns))
    assert advice.why[0].startswith("It takes")
    assert not advice.fixes
    assert "not SecLang" in advice.no_fix


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.gz")), ids=lambda path: path.name)
def test_every_rule_of_every_format_gets_a_fix_or_a_reason(stored, tmp_path):
    (tmp_path / "run").write_bytes(gzip.decompress(stored.read_bytes()))
    with closing(Run.open(tmp_path / "run")) as run:
        advised = list(map(Adviser(run).on, run.rules))
    assert advised
    assert all(bool(each.fixes) != bool(each.no_fix) for each in advised)
