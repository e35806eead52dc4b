"""What each rewrite does, and what it must leave alone."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engines.harness import SETTINGS, get, open_engine, outcomes
from tests.engines.strategies import values
from tests.firewalls import real_firewall
from tests.support import write_rules
from tests.workflows.optimizing.support import compiled_text
from wafsim.engines.native.regex import Regex, RegexLimitError
from wafsim.engines.native.transformations import TRIGGERS, transformation_table
from wafsim.seclang.dialect import V2, V3
from wafsim.workflows.optimizing.compiler.probes import LONGEST_VALUE, shortcut
from wafsim.workflows.optimizing.compiler.transformations import needed

LEVELS = """\
SecRule &TX:level "@eq 0" "id:1,phase:1,pass,nolog,setvar:tx.level=1"
SecRule ARGS "@rx one" "id:2,phase:2,deny,log"
SecRule TX:level "@lt 2" "id:3,phase:2,pass,nolog,skipAfter:END"
SecRule ARGS "@rx two" "id:4,phase:2,deny,log,tag:strict"
SecMarker END
"""
HALF = "SecAction \"id:2,pass,nolog,setvar:'tx.b=50%'\""
chains = st.lists(st.sampled_from([*sorted(TRIGGERS), "uppercase", "hexEncode"]), max_size=4)


def rule(number, pattern, actions="", targets="ARGS"):
    more = "," * bool(actions) + actions
    return f'SecRule {targets} "@rx {pattern}" "id:{number},phase:2,pass,log{more}"\n'


def changed(name, text, dialect="v3"):
    done = compiled_text(SETTINGS + text, dialect, [name])[1]
    return set(done[name].rules) if done else set()


def transformed(steps, value, dialect):
    table = transformation_table(dialect)
    for step in steps:
        value = table[step](value)
    return value


def test_rules_above_the_level_go_with_their_skip_marker_and_updates():
    update = 'SecRuleUpdateTargetById 4 "!ARGS:a"\n'
    text, done = compiled_text(SETTINGS + LEVELS + update, names=["unreachable"])
    assert set(done["unreachable"].rules) == {"3", "4"}
    assert ("SecMarker" in text, "SecRuleUpdate" in text, "@rx one" in text) == (False, False, True)


@pytest.mark.parametrize(
    "more",
    [
        'SecRule REQUEST_URI "@beginsWith /admin" "id:9,phase:1,pass,nolog,setvar:tx.level=2"',
        'SecRule ARGS_NAMES "@rx ." "id:9,phase:1,pass,nolog,setvar:tx.%{MATCHED_VAR}=2"',
        'SecRule REQUEST_URI "@beginsWith /admin" "id:9,phase:1,pass,nolog,ctl:ruleRemoveById=3"',
        'SecRule ARGS "@rx a" "id:9,phase:1,pass,nolog,ctl:ruleRemoveTargetById=3;TX:level"',
        'SecRule ARGS "@rx a" "id:9,phase:1,pass,nolog,exec:/usr/bin/anything"',
        'SecRule ARGS "@rx a" "id:9,phase:1,pass,nolog,setvar:!tx.level"',
    ],
)
def test_they_stay_if_any_request_can_get_past_the_skip(more):
    assert not changed("unreachable", LEVELS + more)


def test_in_apache_an_update_takes_a_rule_away_from_its_old_message():
    update = "SecRuleUpdateActionById 1 \"msg:'new'\"\n"
    rules = rule(1, "a", "msg:old") + rule(2, "a", "msg:old")
    assert changed("unreachable", rules + update + "SecRuleRemoveByMsg old", "v2") == {"2"}


@pytest.mark.parametrize(
    ("dialect", "rules"),
    [
        ("v3", 'SecAction "id:1,pass,nolog,setvar:tx.a=1"\n' + HALF),
        ("v2", 'SecRule ARGS "@rx" "id:1,phase:2,pass,t:trim,t:trim"'),
    ],
)
def test_a_real_server_loads_rewritten_rules_with_odd_values(tmp_path, dialect, rules):
    text, done = compiled_text(SETTINGS + rules, dialect, ["constants", "transformations"])
    with real_firewall(dialect, write_rules(tmp_path / "out.conf", text)) as passes:
        assert done
        assert passes(get())


def test_constant_rules_are_joined_or_dropped():
    defaults = "".join(
        f'SecRule &TX:{key} "@eq 0" "id:{n},phase:1,pass,nolog,setvar:tx.{key}={n}"\n'
        for n, key in enumerate("abab", 1)
    )
    text, done = compiled_text(SETTINGS + defaults + rule(5, "%{tx.b}"), names=["constants"])
    assert set(done["constants"].rules) == {"1", "2", "3", "4"}
    assert (text.count("SecRule "), "setvar:tx.a=1,setvar:tx.b=2" in text) == (2, True)


def test_a_miss_stays_where_it_clears_what_a_chain_would_find():
    never = 'SecRule TX:unset "@eq 1" "id:2,phase:2,deny"\n'
    reader = rule(3, "b", "chain") + 'SecRule MATCHED_VARS "@rx a" "t:none"\n'
    assert not changed("constants", rule(1, "a") + never + reader)
    assert changed("constants", rule(1, "a") + never + reader, "v2") == {"2"}


def test_a_tag_becomes_the_ids_of_the_later_rules_that_read_the_variable():
    control = rule(2, "x", "ctl:ruleRemoveTargetByTag=xss;ARGS:a")
    later = rule(3, "a", "tag:xss") + rule(4, "a", "tag:xss", "REQUEST_URI") + rule(5, "a")
    text, _ = compiled_text(SETTINGS + rule(1, "a", "tag:xss") + control + later, names=["tags"])
    assert (text.count("ctl:"), "ctl:ruleRemoveTargetById=3;ARGS:a" in text) == (1, True)
    assert not changed("tags", control + later + rule(6, "a", "tag:%{tx.kind}"))


@pytest.mark.parametrize(
    ("pattern", "actions", "is_dropped"),
    [
        ("a", "t:lowercase,t:lowercase", True),
        ("a", "t:cmdLine,t:lowercase", True),
        ("(?i)a", "t:lowercase", True),
        ("(?i)a(?-i)b", "t:lowercase", False),
        ("(?i)(a)", "t:lowercase,capture", False),
        ("a", "t:lowercase,t:urlDecode,t:lowercase", False),
        ("a", "t:urlDecode,t:urlDecode", False),
    ],
)
def test_only_idle_transformations_are_dropped(pattern, actions, is_dropped):
    assert bool(changed("transformations", rule(1, pattern, actions))) == is_dropped


def test_in_apache_only_the_last_steps_are_dropped():
    rules = rule(1, "a", "t:trim,t:removeWhitespace,t:cmdLine") + rule(2, "a", "t:trim,t:trim")
    assert (changed("transformations", rules), changed("transformations", rules, "v2")) == (
        *({"1", "2"}, {"2"}),
    )


@given(chains, values, st.sampled_from([V3, V2]))
def test_shorter_chains_give_the_same_bytes(steps, value, dialect):
    whole, short = transformed(steps, value, dialect), shortcut(steps)
    assert transformed(needed(steps), value, dialect) == whole
    probed = transformed(short.steps, value, V3)
    assert short.triggers & set(probed) or probed == transformed(steps, value, V3)


@pytest.mark.parametrize(
    ("pattern", "actions", "operator"),
    [
        ("(?i)(?:nikto|sqlmap|wget|a\\.b)", "", "@pm nikto sqlmap wget a.b"),
        ("nikto|sqlmap|wget|zap", "t:lowercase", "@pm nikto sqlmap wget zap"),
        ("nikto|sqlmap|wget|zap", "", None),
        ("(?i)nikto|sqlmap|wget|a.b", "", None),
        ("(?i)nikto|sqlmap|wget|a b", "", None),
        ("(?i)(nikto|sqlmap|wget|zap)", "capture", None),
    ],
)
def test_a_choice_of_words_becomes_a_phrase_list(pattern, actions, operator):
    text, done = compiled_text(SETTINGS + rule(1, pattern, actions), names=["phrases"])
    assert f'"{operator}"' in text if operator else not done


GROUP = rule(1, "^one") + rule(2, "(?i)two", "t:htmlEntityDecode") + rule(3, "three$")


@pytest.mark.parametrize(
    ("value", "rules_run", "matched"),
    [
        (b"plain", False, []),
        (b"TWO", True, ["2"]),
        (b"t%26%23119;o", True, ["2"]),
        (b"ONE", False, []),
        (b"x" * (LONGEST_VALUE + 1), True, []),
    ],
    ids=lambda each: str(each)[:16],
)
def test_a_group_runs_only_if_one_of_its_patterns_may_match(value, rules_run, matched):
    text, _ = compiled_text(SETTINGS + GROUP, names=["patterns"])
    (outcome,) = outcomes(open_engine(text, timed=True), [get(b"/?a=" + value)], timed=True)
    assert (bool(outcome.rule_ns.get("3")), outcome.logged_rules) == (rules_run, matched)


@pytest.mark.parametrize("engine", ["native", "modsecurity"])
def test_a_probe_soon_gives_up_and_leaves_it_to_the_rules(engine):
    text, _ = compiled_text(SETTINGS + rule(4, r"^(\d+,?)+;$") + GROUP, names=["patterns"])
    (probe,) = re.findall(r'"!@rx (\S+)"', text)
    # Alone, the first pattern is not even searched in a value that lacks its semicolon.
    value = b"1" * 16 + b"three"
    with pytest.raises(RegexLimitError):
        Regex(probe.encode(), 0).search(value)
    (outcome,) = outcomes(open_engine(text, engine=engine), [get(b"/?a=" + value)])
    assert outcome.logged_rules == ["3"]


@pytest.mark.parametrize(
    "more",
    [
        'SecRule TX:/^MSC_/ "!@streq 0" "id:9,phase:2,deny"',
        rule(9, "a", "chain") + 'SecRule MATCHED_VARS "@rx ." "setvar:tx.last=%{MATCHED_VAR}"',
        'SecRule REQUEST_URI "@contains a" "id:9,phase:1,log,status:429"',
    ],
)
def test_no_probe_goes_before_a_rule_that_could_notice_it(more):
    assert changed("patterns", GROUP) == {"1", "2", "3"}
    assert not changed("patterns", GROUP + more)


def test_no_rule_is_added_where_a_skip_would_count_it():
    skipping = 'SecRule REQUEST_URI "@rx a" "id:9,phase:1,pass,nolog,skip:1,skipAfter:END"\n'
    passed_over = 'SecAction "id:8,phase:1,pass"\nSecMarker END\n'
    assert not changed("empty", skipping + passed_over + GROUP)
    assert changed("empty", skipping.replace("skip:1,", "") + passed_over + GROUP) >= {"1", "2"}


def test_patterns_that_mean_something_else_among_others_stay_apart():
    odd = rule(4, r"(a)\1") + rule(5, "(?x)a #") + rule(6, r"\Qa") + rule(7, "a(*COMMIT)b")
    assert changed("patterns", GROUP + odd) == {"1", "2", "3"}


def test_a_request_without_arguments_skips_the_rules_that_cannot_match_then():
    others = rule(4, "^$", targets="QUERY_STRING") + 'SecRule &ARGS "@eq 0" "id:5,phase:2,pass,log"'
    text, done = compiled_text(SETTINGS + GROUP + others, names=["empty"])
    assert set(done["empty"].rules) == {"1", "2", "3"}
    bare, full = outcomes(open_engine(text), [get(), get(b"/?a=one")])
    assert (bare.logged_rules, full.logged_rules) == (["4", "5"], ["1"])
