import pytest

from tests.engines.harness import SETTINGS, get, real
from tests.engines.scenarios.parts import always, rule, silently
from tests.workflows.linting.support import found, linted, message

ONE = rule(1, "ARGS", "@streq 1", "pass,tag:'group/one',msg:'first (rule)'")
TWO = rule(2, "ARGS", "@streq 1")
BOTH = ONE + TWO
ACTION = 'SecAction "id:1,phase:2,pass,msg:x"\n'


def ctl(value, phase=1):
    return silently(f"ctl:{value}", phase=phase)


# Each is meant to silence its last rule. With the finding, less its prefix, and the version in
# which it works, if that is one only.
EXCLUSIONS = {
    "directive after": (ONE + "SecRuleRemoveById 1\n", "", None),
    "ctl before": (ctl("ruleRemoveTargetByTag=group/one;ARGS:a", 2) + ONE, "", None),
    "ctl after, in an earlier phase": (ONE + ctl("ruleRemoveById=1"), "", None),
    "no such id": (ONE + "SecRuleRemoveById 7\n", "no-rule 7", None),
    "no such tag": (ctl("ruleRemoveByTag=other") + ONE, "no-rule 90", None),
    "directive before": ("SecRuleRemoveById 1\n" + ONE, "order 1", "v3"),
    "tag before": ('SecRuleUpdateTargetByTag "group/one" "!ARGS:a"\n' + ONE, "order", "v3"),
    "ctl after": (ONE + ctl("ruleRemoveById=1", 2), "order 90", None),
    "ctl in a later phase": (ctl("ruleRemoveById=1", 3) + ONE, "order 90", None),
    "part of a tag": (ONE + 'SecRuleRemoveByTag "group"\n', "dialect", "v2"),
    "brackets in a message": (ONE + 'SecRuleRemoveByMsg "first (rule)"\n', "dialect", "v3"),
    "commas": (BOTH + "SecRuleRemoveById 1,2\n", "dialect 1", "v2"),
    "a range": (ctl("ruleRemoveTargetById=1-2;ARGS:a") + BOTH, "dialect 90", "v2"),
    "a range of updates": (BOTH + 'SecRuleUpdateTargetById 1-2 "!ARGS:a"\n', "dialect 1-2", "v2"),
    "small letters": (ctl("ruleRemoveTargetById=1;args:a") + ONE, "dialect 90", "v2"),
    "by message": (ctl("ruleRemoveByMsg=m") + always(1, "pass,msg:m"), "dialect 90", "v2"),
    "a SecAction": (ctl("ruleRemoveById=1") + ACTION, "dialect 90", "v2"),
    "a pattern as key": (ctl("ruleRemoveTargetById=1;ARGS:/a/") + ONE, "target 90", None),
    "an exclamation mark": (ctl("ruleRemoveTargetById=1;!ARGS:a") + ONE, "target 90", None),
    "a second target": (ctl("ruleRemoveTargetById=1;ARGS:b;ARGS:a") + ONE, "target 90", None),
}


@pytest.mark.parametrize("dialect", ["v3", "v2"])
@pytest.mark.parametrize("name", EXCLUSIONS)
def test_an_error_is_an_exclusion_that_fails_in_the_real_engine(name, dialect):
    text, finding, works_in = EXCLUSIONS[name]
    told = " ".join(found(text, dialect)).removeprefix("exclusion-")
    assert told == finding + "?" * (dialect == works_in)
    # Apache is slow to start, so it is asked only where the versions differ.
    if dialect == "v3" or works_in:
        with real(SETTINGS + text, dialect) as see:
            assert bool(see(get(b"/?a=1")).rules) == (bool(finding) and dialect != works_in)


@pytest.mark.parametrize(
    ("text", "findings"),
    [
        (BOTH + "SecRuleRemoveById 1 7 2-9 10-19\n", ["no-rule 7", "no-rule 10-19"]),
        (ONE + 'SecRuleUpdateActionById 7 "pass"\n', ["no-rule 7"]),
        (ONE + "SecRuleRemoveById 1-2\n" + TWO, []),
        (ONE + ctl("ruleRemoveById=1-2", 2) + TWO, []),
        (ctl("ruleRemoveById=7") + "SecRuleRemoveById 90\n", []),
        (ONE + 'SecRuleRemoveById "1"\n', ["dialect 1"]),
        (ONE + "SecRuleUpdateTargetById 1 REQUEST_URI ARGS\n", ["dialect 1"]),
        (BOTH + 'SecRuleUpdateActionById 1-2 "pass"\n', ["dialect 1-2"]),
        (ctl("ruleRemoveTargetById=1;XML:/*") + ONE, ["dialect 90?"]),
        (ctl("ruleRemoveTargetById=1;XML:/*,ctl:ruleRemoveTargetById=1;XML") + ONE, []),
        (ctl("ruleRemoveById=1;ARGS:a") + ONE, ["target 90"]),
        (ctl("ruleRemoveTargetById=1;ARGZ:a") + ONE, ["target 90"]),
        (ctl("ruleRemoveTargetById=1;ARGS:a|ARGS:b") + ONE, ["target 90"]),
    ],
)
def test_lists_ranges_and_spellings(text, findings):
    assert found(text) == [f"exclusion-{each}" for each in findings]


def test_exclusions_in_a_section_are_checked_but_for_their_order():
    section = "<Location /a>\n" + TWO + "SecRuleRemoveById 1 2 7\n</Location>\n"
    result = linted(section + ONE, "v2")
    assert [(each.line, each.rule) for each in result.findings] == [(3, "7")]
    (note,) = result.notes
    assert note.endswith("only exclusions and refused lines are checked.")


def scored(key):
    return (
        rule(11, "ARGS", "a", f"pass,tag:all,setvar:tx.{key}=+5")
        + rule(12, "ARGS", "b", f"pass,tag:all,setvar:tx.{key}=+%{{tx.critical}}")
        + f'SecAction "id:20,phase:2,pass,nolog,tag:all,setvar:tx.total=+%{{tx.{key}}}"\n'
        + rule(21, "TX:TOTAL", "@ge 5", "deny,tag:all,tag:verdict")
        + rule(22, "TX:total", "@ge 1", "pass,tag:all", 5)
    )


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("", "SecRuleRemoveById 21\n", "removes rule 21, and so the block"),
        ("", "SecRuleRemoveById 12-20\n", "removes rule 20, and so a sum"),
        ("", "SecRuleRemoveById 22\n", "a test of the score"),
        (ctl("ruleRemoveByTag=verdict"), "", "removes rule 21"),
        (ctl("ruleRemoveTargetById=21;ARGS:a"), "", "aims at rule 21"),
        ("", 'SecRuleUpdateTargetById 21 "!ARGS:a"\n', "aims at rule 21"),
        ("", 'SecRuleUpdateActionById 21 "pass"\n', "keeps rule 21 from blocking"),
    ],
)
def test_a_scoring_rule_is_known_by_what_it_does(before, after, words):
    text = before + scored("points") + after
    assert found(text)[0].startswith("exclusion-scoring-rule")
    assert words in message(text)


@pytest.mark.parametrize(
    "text",
    [
        scored("points") + "SecRuleRemoveById 11\n",
        scored("points") + 'SecRuleUpdateActionById 21 "deny,status:404"\n',
        ctl("ruleRemoveByTag=all") + scored("points"),
        ctl("ruleRemoveTargetByTag=all;ARGS:a") + scored("points"),
        rule(1, "ARGS", "a", "pass,setvar:tx.seen=+1")
        + rule(2, "TX:seen", "@gt 9", "deny")
        + "SecRuleRemoveById 2\n",
    ],
)
def test_these_do_not_aim_at_the_score(text):
    assert found(text) == []


def test_a_score_is_known_by_its_name_without_the_rules_that_add_to_it():
    text = rule(1, "TX:anomaly_score", "@ge 5", "deny") + "SecRuleRemoveById 1\n"
    assert found(text) == ["exclusion-scoring-rule 1"]
