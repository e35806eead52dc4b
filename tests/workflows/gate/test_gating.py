"""Whole gates on small rules. Each times one short pair, and asserts no measured time."""

import shutil
from dataclasses import replace

import pytest

from tests import needs
from tests.repositories import commit
from tests.support import NO_LIBRARY, no_compiler, write_rules, write_trace
from wafsim.engines.protocol import EngineOptions
from wafsim.model.budgets import Budgets
from wafsim.model.errors import WafsimError
from wafsim.model.paired import PairedRequest, Timing
from wafsim.replay import paired
from wafsim.replay.driver import ReplayOptions
from wafsim.traffic import ReadOptions, Source
from wafsim.workflows.bundled import STARTERS
from wafsim.workflows.gate import timing
from wafsim.workflows.gate.gating import GateJob, run_gate
from wafsim.workflows.gate.timing import TimingOptions
from wafsim.workflows.replaying import ReplayJob, run_replay

LOOSE = Budgets(10**6)
TRAFFIC = (
    {"id": "fine", "uri": "/?q=select&password=hunter2", "label": "benign"},
    {"id": "evil", "uri": "/?q=attack", "label": "attack", "expect": {"match": ["1"]}},
    {"id": "other", "uri": "/?q=select+" + "a" * 18},
    {"id": "wrong", "uri": "/", "expect": {"match": ["8"]}},
)


def rule(number, pattern):
    return f'SecRule ARGS "@rx {pattern}" "id:{number},phase:2,deny,log"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(paired, "_MOST_PASSES", 1)
    write_trace(tmp_path / "t.jsonl", *TRAFFIC)
    return tmp_path


def gate(baseline, rules, budgets=LOOSE, **more):
    options, limits = EngineOptions((str(rules),)), TimingOptions(0)
    job = GateJob([Source("t.jsonl")], ReadOptions(), [str(baseline)], options, budgets, limits)
    result = run_gate(replace(job, **more))
    return result, {check.name: check for check in result.checks}


def gate_texts(folder, before, after, budgets=LOOSE, **more):
    paths = write_rules(folder / "a.conf", before), write_rules(folder / "b.conf", after)
    return gate(*paths, budgets, **more)


def save(folder, rules, engine="auto", **options):
    options = EngineOptions((str(rules),), **options)
    sources, out = [Source("t.jsonl")], folder / "saved.bin"
    run_replay(ReplayJob(sources, [engine], options, ReplayOptions(False), ReadOptions(), out))
    return out


def test_changed_verdicts_fail_and_name_their_rules(folder):
    result, checks = gate_texts(folder, rule(1, "attack"), "\n" + rule(2, "select"))
    failed = {name: check for name, check in checks.items() if check.fails}
    named = {name: [(r.id, r.edit, r.line) for r in check.rules] for name, check in failed.items()}
    assert named == {
        "false_positives": [("2", "added", 2)],
        "missed_attacks": [("1", "removed", 1)],
        "expectations": [("1", "removed", 1)],
    }
    assert not result.passed
    assert checks["false_positives"].requests[0].uri == "/?q=select&password=***"
    assert "besides 1 that the baseline has too" in checks["expectations"].summary
    assert (checks["unlabelled"].status, checks["unlabelled"].count) == ("reported", 1)


def test_budgets_for_requests(folder):
    budgets = replace(LOOSE, max_false_positives=1, max_unlabelled_changes=0)
    before = rule(1, "attack")
    _, checks = gate_texts(folder, before, before + rule(2, "select"), budgets)
    assert [name for name, check in checks.items() if check.fails] == ["unlabelled"]


def test_identical_rules_are_not_timed_and_missing_labels_are_told(folder):
    write_trace(folder / "t.jsonl", "/?q=1")
    result, checks = gate_texts(folder, rule(1, "a"), "# New comment\n" + rule(1, "a"), Budgets(0))
    assert (result.passed, result.timing) == (True, None)
    unchecked = [name for name, check in checks.items() if check.status == "not_checked"]
    assert unchecked == ["false_positives", "missed_attacks", "expectations"]


def test_the_model_sees_a_regex_that_backtracks(folder, monkeypatch):
    """Some 300,000 steps against 25, with the same counts of work."""
    monkeypatch.setenv(*next(iter(NO_LIBRARY.items())))
    before, after = (rule(1, "attack") + rule(2, each) for each in ("a+[0-9]", "(a|aa?)+[0-9]"))
    result, checks = gate_texts(folder, before, after, Budgets(), timing=TimingOptions(5))
    assert result.engine["name"] == "native"
    assert result.work.before == result.work.after
    assert [(each.id, each.edit) for each in checks["total_cost"].rules] == [("2", "changed")]


def test_libmodsecurity_without_the_probe_still_times_rules(folder, monkeypatch):
    needs.libmodsecurity()
    for name, value in no_compiler(folder).items():
        monkeypatch.setenv(name, value)
    result, checks = gate_texts(folder, rule(1, "attack"), rule(1, "attack") + rule(2, "z"))
    assert (result.engine["name"], result.timing.basis) == ("modsecurity", "modeled")
    assert checks["rule_cost"].status == "passed"


def test_both_sides_are_native_if_one_must_be(folder):
    needs.libmodsecurity()
    (folder / "s.lua").write_text("function main() return nil end")
    after = rule(1, "attack") + 'SecRuleScript s.lua "id:2,phase:2,deny"'
    result, _ = gate_texts(folder, rule(1, "attack"), after)
    assert result.passed
    assert "libmodsecurity does not run the new rules" in result.warnings[0]


def test_a_saved_run_gives_its_dialect_its_level_and_its_places(folder):
    level = 'SecAction "id:9,phase:1,nolog,pass,setvar:tx.blocking_paranoia_level=1"\n'
    guarded = 'SecRule TX:blocking_paranoia_level "@ge 2" "id:2,phase:2,deny,chain"\n'
    both = level + guarded + 'SecRule ARGS "@rx select" "t:none"\n'
    old = write_rules(folder / "old.conf", both + "\n\n" + rule(1, "attack"))
    run = save(folder, old, dialect="v2", paranoia=2)
    old.unlink()
    new = write_rules(folder / "new.conf", both)
    result, checks = gate(run, new)
    assert (result.engine["dialect"], result.edits.changed) == ("v2", [])
    assert "newly allowed" not in checks["false_positives"].summary
    assert [(r.file, r.line) for r in checks["missed_attacks"].rules] == [(str(old), 6)]
    with pytest.raises(WafsimError, match="dialect v2, not v3"):
        gate(run, new, dialect="v3")


@pytest.mark.parametrize("kind", ["lua", "openapi"])
def test_a_saved_run_of_another_language_loads_as_it_ran(folder, kind):
    result, _ = gate(save(folder, STARTERS[kind]), STARTERS[kind])
    assert (result.passed, result.timing) == (True, None)


def test_a_script_that_newly_fails_is_blamed_against_a_commit(folder):
    shutil.copytree(STARTERS["lua"], folder / "waf")
    commit(folder, {})
    script = folder / "waf/access.lua"
    script.write_text('if ngx.var.arg_q == "attack" then error("oops") end\n' + script.read_text())
    result, checks = gate("git:HEAD", "waf")
    assert [request.id for request in checks["unfinished"].requests] == ["evil"]
    assert [(r.file, r.line) for r in checks["unfinished"].rules] == [(str(script), 1)]
    assert not result.passed
    assert (result.edits.removed, result.timing.requests) == ([], 3)


def test_no_output_replaces_a_rule_file_of_the_baseline(folder):
    with pytest.raises(WafsimError, match="one of the inputs"):
        gate_texts(folder, "Include c.conf", rule(1, "a"), outputs=[folder / "a.conf"])


def test_one_disturbed_pair_fails_no_gate_even_after_the_time_limit(folder, monkeypatch):
    needs.libmodsecurity()

    def made_up(_specs, _sample, number, _timeout):
        after = Timing(120_000_000 if number == 1 else 100_000_000, {})
        return [PairedRequest(1, {0: (Timing(100_000_000, {}), after)})]

    monkeypatch.setattr(timing, "time_pair", made_up)
    texts = rule(1, "attack"), rule(1, "attacks?")
    result, checks = gate_texts(folder, *texts, Budgets())
    assert (result.passed, result.timing.pairs) == (True, 2)
    assert checks["total_cost"].status == "inconclusive"
    strict, _ = gate_texts(folder, *texts, Budgets(fail_inconclusive=True))
    assert not strict.passed
