import json

import click
import pytest
from click.testing import CliRunner

from tests.engines.harness import SETTINGS
from tests.engines.scenarios.parts import always, rule
from tests.support import wafsim, write_rules
from wafsim.cli.lint import lint
from wafsim.model.errors import WafsimError
from wafsim.model.lint_kinds import KINDS

FAULTY = rule(1, "ARGS", "A", "pass,t:lowercase") + rule(2, "ARGS|XML:/*", "a", phase=1) + SETTINGS


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, text=FAULTY):
        write_rules(tmp_path / "rules.conf", text)
        arguments = ["--rules", "rules.conf", "--no-timing", *options]
        done = CliRunner().invoke(lint, arguments, standalone_mode=False, catch_exceptions=False)
        return done.return_value, done.stdout

    return run


def test_a_slow_pattern_fails_with_its_measurements(tmp_path):
    rules = write_rules(tmp_path / "rules.conf", SETTINGS + rule(1, "ARGS", "@rx ^(?:a|aa)+$"))
    done = wafsim("lint", "--rules", rules, "--format", "json")
    result = json.loads(done.stdout)
    (finding,) = result["findings"]
    assert (done.returncode, result["schema"], result["timing"]["patterns"]) == (1, 1, 1)
    assert [finding[key] for key in ("rule", "kind", "file", "line", "severity")] == [
        *("1", "slow-regex", str(rules), 4, "error")
    ]
    assert finding["measurements"]["growth"] == "exponential"


def test_text_has_a_line_for_each_finding(run):
    status, printed = run()
    first, second, *_, last = printed.splitlines()
    assert status == 1
    assert first.startswith("rules.conf:1: error: rule 1: @rx can never match")
    assert second.startswith("rules.conf:2: warning: rule 2: ")
    assert second.endswith(" [empty-variable]")
    assert last.startswith("1 error and 1 warning in 2 rules")


def test_notes_do_not_fail(run):
    status, printed = run(text=SETTINGS + rule(1, "ARGS", "@rx a{,2}"))
    assert status == 0
    assert "is literal text" in printed


def test_patterns_that_were_not_timed_are_in_the_summary(tmp_path):
    rules = write_rules(tmp_path / "rules.conf", rule(1, "ARGS", "@rx ^(?:a|aa)+$"))
    done = wafsim("lint", "--rules", rules, "--time-limit", "0.000001")
    assert done.stdout.endswith("No findings in 1 rule, read as v3. Not timed: 1 of 1 pattern.\n")


@pytest.mark.parametrize("layout", ["text", "table"])
def test_rule_text_is_inert(run, layout):
    _, printed = run("--format", layout, text=always(1, "pass,skipAfter:[red]\x1b[2J"))
    assert "[red]\\x1b[2J" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("options", "status", "rules"),
    [
        (["--only", "empty-variable"], 1, ["2"]),
        (["--ignore", "impossible-pattern", "--fail-on", "error"], 0, ["2"]),
        (["--ignore", "2,empty-variable:1"], 1, ["1"]),
        (["--ignore", "impossible-pattern:1", "--ignore", "2"], 0, []),
        (["--fail-on", "never"], 0, ["1", "2"]),
    ],
)
def test_choosing_findings(run, options, status, rules):
    done, printed = run("--format", "json", *options)
    assert (done, [each["rule"] for each in json.loads(printed)["findings"]]) == (status, rules)


def test_a_baseline_accepts_old_findings_wherever_they_have_moved(run):
    run("--format", "json", "--out", "known.json")
    assert run("--baseline", "known.json", text="\n\n" + FAULTY)[0] == 0
    status, printed = run("--baseline", "known.json", text=FAULTY + always(2))
    assert (status, printed.count("rules.conf:6: ")) == (1, 1)
    assert "2 more accepted" in printed


def test_sarif_tells_findings_of_one_rule_apart(run, tmp_path):
    text = always(1, "pass,ctl:ruleRemoveById=7,ctl:ruleRemoveById=8")
    _, printed = run("--format", "sarif", "--out", "lint.sarif", text=text)
    (report,) = json.loads((tmp_path / "lint.sarif").read_text())["runs"]
    assert [each["id"] for each in report["tool"]["driver"]["rules"]] == list(KINDS)
    assert [each["ruleId"] for each in report["results"]] == ["exclusion-no-rule"] * 2
    assert len({str(each["partialFingerprints"]) for each in report["results"]}) == 2
    assert "2 errors" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "rules.conf"], "one of the inputs"),
        (["--baseline", "rules.conf"], "not a result of"),
        (["--only", "duplicate-ids"], "did you mean duplicate-id"),
        (["--only", "slow-regex"], "no kind of finding to look for"),
        (["--rules", "access.lua"], "lint checks SecLang rules, and this is Lua"),
    ],
)
def test_bad_usage(run, options, cause):
    with pytest.raises((WafsimError, click.UsageError), match=cause):
        run(*options)
