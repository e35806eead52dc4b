from itertools import product

import pytest

from tests.engines.harness import SETTINGS, get, real
from tests.engines.scenarios.parts import DETECTING, always, link, rule
from tests.workflows.linting.support import found, linted, message

LATER = always(2) + always(3, phase=3) + always(5, phase=5)
REQUESTS = [get(b"/?%s&%s" % each) for each in product((b"a=1", b"x"), (b"b=1", b"y"))]


def sometimes(number, actions, key="a", phase=2):
    return rule(number, f"ARGS:{key}", "@streq 1", actions, phase)


def marker(name):
    return f"SecMarker {name}\n"


def unreachable(text, dialect="v3", settings=SETTINGS):
    findings = linted(text, dialect, settings).findings
    return " ".join(each.rule for each in findings if each.kind == "unreachable-rule")


# The rules, and those that no request reaches in versions 3 and 2.
FLOWS = {
    "deny": (always(1, "deny") + LATER, "2 3", "2 3"),
    "allow for a phase": (always(1, "allow:phase") + LATER, "2", "2"),
    "allow for the request": (always(1, "allow:request", 1) + LATER, "2", "2"),
    "SecAction": ('SecAction "id:1,phase:2,allow,msg:x"\n' + LATER, "2 3", "2 3"),
    "an inherited deny": (
        'SecDefaultAction "phase:2,log,deny"\n' + always(1, "log") + always(2),
        "",
        "2",
    ),
    "skip": (always(1, "pass,skip:1") + marker("M") + always(2) + always(4), "2", "2"),
    "skip over a removed rule": (
        always(1, "pass,skip:1") + always(2) + always(4) + "SecRuleRemoveById 2\n",
        "",
        "4",
    ),
    "skipAfter": (always(1, "pass,skipAfter:M") + LATER + marker("M") + always(4), "2", "2"),
    "engine off": (always(1, "pass,ctl:ruleEngine=Off") + LATER, "3", "2 3"),
    "a condition": (sometimes(1, "deny") + LATER, "", ""),
    "a condition in the chain": (always(1, "deny,chain") + link("ARGS:a", "1") + LATER, "", ""),
    "an optional target": (
        rule(1, "ARGS:a", "@unconditionalMatch", "deny") + LATER,
        "",
        "",
    ),
    "a jump over it": (
        sometimes(9, "pass,skipAfter:M") + always(1, "deny") + always(4) + marker("M") + LATER,
        "4",
        "4",
    ),
    "if and else": (
        sometimes(9, "pass,skipAfter:ELSE")
        + always(1, "pass,skipAfter:END")
        + marker("ELSE")
        + always(2)
        + marker("END"),
        "",
        "",
    ),
    "an allowed phase": (sometimes(9, "allow:phase") + always(1, "deny") + LATER, "2", "2"),
    "removed for some": (
        sometimes(9, "pass,ctl:ruleRemoveById=1") + always(1, "deny") + LATER,
        "",
        "",
    ),
    "detecting for some": (
        sometimes(9, "pass,ctl:ruleEngine=DetectionOnly", phase=1) + always(1, "deny") + LATER,
        "",
        "",
    ),
}


@pytest.mark.parametrize("dialect", ["v3", "v2"])
@pytest.mark.parametrize("name", FLOWS)
def test_unreachable_rules_are_those_that_the_real_engine_never_runs(name, dialect):
    text, *expected = FLOWS[name]
    dead = unreachable(text, dialect)
    assert dead == expected[dialect == "v2"]
    if dead and (dialect == "v3" or len(set(expected)) > 1):
        with real(SETTINGS + text, dialect) as see:
            ran = {rule for request in REQUESTS for rule in see(request).rules}
        assert "1" in ran
        assert ran.isdisjoint(dead.split())


def test_only_an_engine_that_is_on_stops_a_request():
    text = always(1, "deny") + always(2)
    assert found(text, settings=DETECTING) == []
    assert found(text, settings="") == ["unreachable-rule 2?"]
    assert "once SecRuleEngine is On: before it, rule 1 (" in message(text, settings="")
    assert unreachable(always(1, "pass,skip:1") + always(2), settings=DETECTING) == "2"


def test_rules_that_a_setting_turns_off_are_no_finding():
    guard = rule(2, "TX:level", "@lt 2", "pass,skipAfter:END")
    text = 'SecAction "id:1,phase:1,pass,setvar:tx.level=1"\n' + guard + always(3) + marker("END")
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "dialect", "words"),
    [
        (always(1, "pass,skipAfter:End") + always(2) + marker("END"), "v3", "did you mean END?"),
        (always(1, "pass,skipAfter:M") + always(2), "v3", "every later rule, in all phases"),
        (always(1, "pass,skipAfter:M") + always(2), "v2", "the rest of phase 2"),
        (marker("M") + always(1, "pass,skipAfter:M"), "v2", "stands before the rule"),
        (sometimes(1, "pass,skipAfter:2") + always(2), "v3", "skips only to a SecMarker"),
        (sometimes(1, "pass,skipAfter:2") + always(2, phase=3), "v2", "in this phase"),
    ],
)
def test_a_skip_without_its_marker_is_one_finding(text, dialect, words):
    assert found(text, dialect) == ["missing-marker 1"]
    assert words in message(text, dialect)


def test_apache_skips_to_a_rule():
    assert found(sometimes(1, "pass,skipAfter:2") + always(2), "v2") == []
