"""Which changes make a rule newly slow. But for the last test, a pattern names its own growth."""

import json
from types import SimpleNamespace

import pytest

from tests.support import wafsim, write_rules, write_trace
from tests.workflows.slow_rules.support import ruleset_of
from wafsim.analysis.gate.result import Culprit
from wafsim.workflows.gate import slow_rules
from wafsim.workflows.slow_rules.examination import Outcome
from wafsim.workflows.slow_rules.measurement import Measurement
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.stopwatch import Reading

SIDES = SimpleNamespace(culprit=lambda rule, reason: Culprit(rule, "a", 1, "", "changed", reason))
EXPONENTS = {b"quadratic": 2.0, b"polynomial": 3.0, b"exponential": None}


def rule(number, pattern, target="ARGS", more=""):
    return f'SecRule {target} "@rx {pattern}" "id:{number},phase:2,deny{more}"\n'


def outcome_of(link):
    growth, recipe = link.subject.pattern.rstrip(b"'"), Recipe(b"", b"a")
    if growth not in EXPONENTS:
        return Outcome(gap=link.obstacle)
    readings = {9: Reading(10**6)}
    return Outcome(Measurement(recipe, recipe, growth.decode(), EXPONENTS[growth], readings))


@pytest.fixture
def check(monkeypatch):
    def examine(_, links, *__, **___):
        measured.extend(link.subject.pattern for link in links)
        return list(map(outcome_of, links))

    def checked(before, after, accepted=()):
        rulesets = ruleset_of(before), ruleset_of(after)
        return slow_rules.slow_rule_check(SIDES, rulesets, accepted), measured

    measured = []
    monkeypatch.setattr(slow_rules, "examine", examine)
    return checked


@pytest.mark.parametrize(
    ("before", "after", "status", "reason"),
    [
        (rule(1, "a"), rule(1, "quadratic"), "failed", "is newly slow. Time grows"),
        (rule(1, "quadratic"), rule(1, "quadratic") + rule(2, "quadratic"), "failed", "newly"),
        (rule(1, "quadratic"), rule(1, "polynomial"), "failed", "when it was quadratic"),
        (rule(1, "polynomial"), rule(1, "exponential"), "failed", "grows faster"),
        (rule(1, "quadratic", "REQUEST_URI"), rule(1, "quadratic"), "failed", "more than 8,192"),
        (rule(1, "exponential"), rule(1, "quadratic"), "reported", "was slow already"),
        (rule(1, "exponential"), rule(1, "exponential'"), "reported", "was slow already"),
        (rule(1, "quadratic"), rule(1, "quadratic", more=",t:trim"), "reported", "already"),
        (rule(1, "a"), rule(1, "%{SERVER_NAME}"), "inconclusive", "is not measured"),
    ],
)
def test_a_change_is_judged_against_what_the_rule_was(check, before, after, status, reason):
    result, _ = check(before, after)
    assert (result.status, len(result.rules)) == (status, 1)
    assert reason in result.rules[0].reason


def test_only_patterns_that_differ_are_measured(check):
    before = rule(1, "quadratic") + rule(2, "exponential") + rule(3, "a")
    moved = rule(1, "quadratic", more=",msg:x") + rule(9, "exponential") + rule(3, "b")
    result, measured = check(before, "SecRequestBodyNoFilesLimit 9000000\n" + moved)
    assert (result.status, measured) == ("passed", [b"b"])


def test_an_accepted_rule_is_reported_and_another_still_fails(check):
    after = rule(1, "quadratic") + rule(2, "quadratic")
    one, both = (check(rule(1, "a"), after, ids)[0] for ids in ({"1"}, {"1", "2"}))
    assert (one.status, [each.id for each in one.rules]) == ("failed", ["2"])
    assert (both.status, len(both.rules)) == ("reported", 2)


def test_the_command_fails_in_every_format(tmp_path):
    write_trace(tmp_path / "t.jsonl", "/?q=b")
    write_rules(tmp_path / "a.conf", rule(1, "^a+$") + rule(2, "x"))
    write_rules(tmp_path / "b.conf", rule(2, "^(?:a|aa)+$") + rule(1, "^(?:a|aa)+$"))
    options = "--rules b.conf --baseline a.conf --engine native --time-limit 0 --format json"
    options += " --max-cost-increase 1e6 --accept-slow-rule 2 --markdown m --junit j --sarif s"
    done = wafsim("gate", "t.jsonl", *options.split(), cwd=tmp_path)
    (failed,) = (each for each in json.loads(done.stdout)["checks"] if each["fails"])
    (culprit,) = failed["rules"]
    assert (done.returncode, failed["name"], culprit["id"]) == (1, "slow_rules", "1")
    assert (culprit["slow"]["growth"], culprit["slow"]["line"]) == ("exponential", 2)
    for name in "mjs":
        assert "at b.conf:2 is newly slow. Time grows" in (tmp_path / name).read_text()
