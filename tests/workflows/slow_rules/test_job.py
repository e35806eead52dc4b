"""Through the worker, and against the real servers."""

from urllib.parse import quote_from_bytes

import pytest

from tests import needs
from tests.firewalls import real_firewall
from tests.support import write_rules
from tests.workflows.slow_rules.support import BY_STEPS, SETTINGS, ruleset_of, subject_of
from wafsim.model.exchange import Exchange
from wafsim.seclang.dialect import V3, dialect_named
from wafsim.seclang.ruleset import load_rules
from wafsim.workflows.slow_rules import bench
from wafsim.workflows.slow_rules.job import find_slow_rules
from wafsim.workflows.slow_rules.links import pattern_links

RULES = (
    'SecRule ARGS "@rx ^a+$" "id:1"\nSecRule ARGS "@rx ^(?:a|aa)+$" "id:2"\n'
    'SecRule ARGS "@rx (+" "id:3"\nSecRule ARGS "@rx ^(?:a|aa)+$" "id:4"\n'
)


def test_findings_and_gaps_have_their_places():
    progress = []
    result = find_slow_rules(ruleset_of(RULES), lambda *counts: progress.append(counts))
    assert [(e.rule, e.line, e.growth) for e in result.slow] == [
        ("2", 4, "exponential"),
        ("4", 6, "exponential"),
    ]
    assert [(each.rule, each.line) for each in result.unmeasured] == [("3", 5)]
    assert (result.patterns, progress[-1]) == (4, (3, 3))


def test_no_worker_starts_for_words_or_after_the_time_is_up(monkeypatch):
    monkeypatch.delattr(bench, "spawn")
    words = find_slow_rules(ruleset_of('SecRule ARGS "(?i)(?:one|two)" "id:1"'))
    assert (words.slow, words.unmeasured, words.patterns) == ((), (), 1)
    late = find_slow_rules(ruleset_of(RULES), seconds=0)
    assert [each.reason for each in late.unmeasured] == ["the time for the search ran out"] * 4


def test_a_worker_that_takes_too_long_is_replaced():
    own, subject = bench.Bench(ruleset_of(RULES)), subject_of("^(?:a|aa)+$")
    try:
        assert "was stopped" in own.examine(subject, 0).gap
        assert own.examine(subject, 600).measurement.growth == "exponential"
    finally:
        own.close()


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_a_real_server_lets_an_attack_pass_at_the_reported_length(dialect, tmp_path):
    text = SETTINGS + 'SecRule ARGS "@rx ^(?:(?:a|aa)+$|.*evil)" "id:1,phase:2,deny"\n'
    (link,) = pattern_links(ruleset_of(text, dialect_named(dialect)))
    found = BY_STEPS.examine(link.subject).measurement
    hit = min(count for count, reading in found.readings.items() if reading.gave_up)
    with real_firewall(dialect, write_rules(tmp_path / "rules.conf", text)) as passes:
        values = (quote_from_bytes(found.sent.text(n) + b"evil").encode() for n in (hit // 4, hit))
        requests = (Exchange(b"GET", b"/?q=" + v, headers=((b"Host", b"a"),)) for v in values)
        assert list(map(passes, requests)) == [False, True]


def test_a_rule_that_crs_later_rewrote_is_found():
    path = needs.shared("rulesets/crs-4.25.0/rules/REQUEST-933-APPLICATION-ATTACK-PHP.conf")
    link = next(e for e in pattern_links(load_rules([str(path)], V3)) if e.rule == "933160")
    assert BY_STEPS.examine(link.subject).measurement.growth == "exponential"
