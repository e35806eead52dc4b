import json
from contextlib import closing
from dataclasses import asdict

import pytest

from tests import needs
from tests.small_runs import edited, request, run_of
from tests.support import write_rules, write_trace
from wafsim import replay_traffic
from wafsim.runs.run import Run
from wafsim.terminal.explain_rule import rule_sections
from wafsim.terminal.layout import new_console, print_sections
from wafsim.workflows.explaining.rule import explain_rule
from wafsim.workflows.fixing.advice import Adviser

BY_TAG = "ctl:ruleRemoveTargetByTag=other;ARGS:x"
TAGS = ",".join(f"tag:a-rather-long-tag-{n}" for n in range(8))
RULES = f"""\
SecRuleEngine On
SecRequestBodyAccess On
SecRule ARGS "@contains evil" "id:1,phase:1,deny,{TAGS}"
SecRule ARGS "@contains evil" "id:2,phase:2,deny,msg:Evil,tag:a"
SecRule REQUEST_URI "@beginsWith /shop" "id:3,phase:1,pass,nolog,{BY_TAG}"
SecRule ARGS "@contains evil" "id:4,phase:1,deny,{TAGS}"
SecRule ARGS "@contains evil" "id:5,phase:2,deny"
"""
QUERY = "?" + "&".join(f"a{n}=1" for n in range(20))
VISITS = [f"/shop{QUERY}"] * 3 + [f"/blog{QUERY}"]


def advice_on(rules, visits=VISITS, **options):
    with closing(run_of(rules, *visits, timed=True, **options)) as run:
        adviser = Adviser(run)
        return {rule: adviser.on(rule) for rule in run.rules}


def slowed(advice):
    return {rule for rule, each in advice.items() if each.slowed_by}


def test_a_ctl_by_tag_is_named_from_both_ends(capsys):
    with closing(run_of(RULES, *VISITS, timed=True)) as run:
        cause, victim = (explain_rule(run, rule, 5) for rule in "34")
    print_sections(new_console(), [*rule_sections(cause, 5), *rule_sections(victim, 5)])
    shown = " ".join(capsys.readouterr().out.split())
    assert "dearer - It ran ctl:ruleRemoveTargetByTag in 3 of 4 requests." in shown
    assert "It can slow rules 4, 2." in shown
    assert "Rule 3 ran ctl:ruleRemoveTargetByTag in 3 of 4 requests." in shown
    assert "this rule searches its 8 tags for every value: roughly" in shown
    assert shown.count("'wafsim optimize'") == 2
    [found] = json.loads(json.dumps(asdict(victim.advice)))["slowed_by"]
    assert (found["rules"], found["requests"], found["basis"]) == (["3"], 3, "modeled")


def test_the_size_is_what_the_model_saves_without_the_ctl():
    with closing(run_of(edited(RULES, f",{BY_TAG}", ""), *VISITS, timed=True)) as run:
        without = run.totals.rules["4"].total_ns
    with closing(run_of(RULES, *VISITS, timed=True)) as run:
        saved, adviser = run.totals.rules["4"].total_ns - without, Adviser(run)
        said = {r: adviser.on(r).slowed_by[0].share * run.totals.rules[r].total_ns for r in "24"}
        assert said["4"] == pytest.approx(saved, rel=0.1)
        assert adviser.on("3").slows[0].share * run.timed.total_ns == pytest.approx(
            sum(said.values())
        )


@pytest.mark.parametrize(
    ("action", "rules"),
    [
        (BY_TAG, {"2", "4"}),
        ("ctl:ruleRemoveByTag=a", {"4"}),
        (f"{BY_TAG},ctl:ruleRemoveById=4", {"2"}),
        (f"{BY_TAG},skipAfter:END", {"2"}),
        (f"{BY_TAG},deny", set()),
        ("ctl:ruleRemoveTargetById=9;ARGS:x", set()),
        (",".join(["ctl:ruleRemoveTargetById=9;ARGS:x"] * 8), {"2", "4", "5"}),
    ],
)
def test_only_rules_that_run_later_and_have_something_to_search_are_slowed(action, rules):
    advice = advice_on(edited(RULES, f"pass,nolog,{BY_TAG}", f"nolog,{action}") + "SecMarker END")
    assert slowed(advice) == rules == {r for each in advice["3"].slows for r in each.rules}


def test_many_rules_that_each_add_little_to_one_list_count():
    adding = 'SecAction "id:{},phase:1,pass,nolog,ctl:ruleRemoveTargetById=9;ARGS:x"\n'
    advice = advice_on("".join(map(adding.format, range(20, 28))) + RULES)
    assert [each.rules for each in advice["5"].slowed_by] == [(str(n),) for n in range(20, 28)]


def test_a_rule_that_never_matched_is_no_cause_and_a_rare_one_has_no_size():
    advice = advice_on(RULES, ["/blog?a=1"])
    assert (slowed(advice), advice["3"].slows, advice["4"].unseen) == (set(), (), ())
    [rare] = advice_on(RULES, ["/shop?a=1", *["/blog?a=1"] * 3])["4"].slowed_by
    assert (rare.requests, rare.share, rare.basis) == (1, None, None)


@pytest.mark.parametrize(
    ("directives", "rules", "words"),
    [
        ('SecRuleUpdateTargetByTag b "!ARGS:x|!ARGS:y"', "124", "(2 entries), this rule searches"),
        ("SecRuleRemoveByTag b", "124", "counts as 'phases and skips'"),
        ('SecRuleRemoveByMsg "b"\n' * 3, "2", "compares its message before it runs"),
    ],
)
def test_a_directive_is_a_cause_in_libmodsecurity_only(directives, rules, words):
    advice = advice_on(RULES + directives, ["/blog?a=1"])
    assert slowed(advice) == set(rules)
    assert words in advice["2"].slowed_by[0].sentence
    assert not slowed(advice_on(RULES + directives, ["/blog?a=1"], dialect="v2"))


def test_version_2_gets_no_size_from_the_model_of_version_3():
    [found] = advice_on(RULES, dialect="v2")["4"].slowed_by
    assert (found.rules, found.share) == (("3",), None)


def test_a_body_processor_is_a_cause_where_it_filled_variables():
    parser = 'SecAction "id:9,phase:1,pass,nolog,ctl:requestBodyProcessor=JSON"\n'
    advice = advice_on(parser + RULES, [request("/blog", b'{"a": "b"}'), "/blog"])
    assert slowed(advice) == set(advice["9"].slows[0].rules) == {"2", "5"}
    assert "Rule 9 chose the JSON parser in every request" in advice["5"].slowed_by[0].sentence
    assert not advice_on(parser + RULES, ["/blog?a=1"])["9"].slows


@pytest.mark.parametrize("sees_silent_rules", [True, False])
def test_the_library_names_a_silent_cause_only_if_it_saw_it(sees_silent_rules, tmp_path):
    needs.probe()
    trace, rules = write_trace(tmp_path / "t.jsonl", *VISITS), write_rules(tmp_path / "r", RULES)
    options = {"engine": "modsecurity", "basis": "measured" if sees_silent_rules else "modeled"}
    replay_traffic(trace, rules, out=tmp_path / "run", **options).close()
    with closing(Run.open(tmp_path / "run")) as run:
        advice = Adviser(run).on("4")
    assert [each.requests for each in advice.slowed_by] == [3] * sees_silent_rules
    assert advice.unseen == (() if sees_silent_rules else ("3",))
