import gzip
import json
import os
import pty
import subprocess

import pytest

from tests import needs
from tests.engines.harness import PARSERS, SETTINGS
from tests.engines.scenarios.parts import DETECTING, rule
from tests.support import (
    COMMAND,
    ENVIRONMENT,
    NO_LIBRARY,
    summary_of,
    wafsim,
    write_rules,
    write_trace,
)
from wafsim import open_run

LOG_LINE = '192.0.2.9 - - [01/Jan/2026:00:00:00 +0000] "GET /?q={} HTTP/1.1" 200 5 "-" "agent"\n'


@pytest.fixture
def rules(tmp_path):
    text = (
        SETTINGS
        + rule(1, "ARGS", "bad", "deny,t:lowercase,msg:'A bad word'")
        + rule(2, "ARGS", "odd")
    )
    return write_rules(tmp_path / "site.conf", text)


@pytest.mark.parametrize("basis", ["measured", "modeled"])
@pytest.mark.parametrize("engine", ["native", "modsecurity"])
def test_json_verdicts_and_run_file_tell_one_story(tmp_path, rules, engine, basis):
    if engine == "modsecurity":
        needs.probe()
    trace = write_trace(
        tmp_path / "t", {"id": "a1", "uri": "/?q=BAD", "label": "benign"}, "/?q=odd", "/"
    )
    done = wafsim(
        "replay",
        trace,
        "--rules",
        rules,
        f"--engine={engine}",
        f"--basis={basis}",
        "--format",
        "json",
        "--out",
        "run",
        "--verdicts",
        "v",
        cwd=tmp_path,
    )
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["schema"], summary["engine"]["name"]) == (0, 1, engine)
    assert [summary[key] for key in ("requests", "skipped", "matched", "blocked")] == [3, 0, 2, 1]
    first = next(row for row in summary["rules"] if row["id"] == "1")
    keys = ("file", "line", "phase", "evaluations", "matches", "false_positives")
    assert [first[key] for key in keys] == [str(rules), 4, 2, 3, 1, 1]
    for row in summary["rules"]:
        steps = ("targets_ns", "transform_ns", "operator_ns", "action_ns")
        assert sum(row[step] for step in steps) == row["total_ns"]
        assert row["share_low"] < row["share"] < row["share_high"]
        assert 1 <= row["rank_best"] <= row["rank_worst"] <= 2
    cost, times = summary["cost"], [row["total_ns"] for row in summary["rules"]]
    assert (times, cost["basis"]) == (sorted(times, reverse=True), basis)
    assert sum(times) + cost["outside_rules_ns"] == cost["total_ns"]
    assert cost["p50_ns"] <= cost["p95_ns"] <= cost["p99_ns"] <= cost["max_ns"] <= cost["total_ns"]
    assert [(t["name"], t["calls"], t["bytes"]) for t in summary["transformations"]] == [
        ("lowercase", 2, 6)
    ]
    assert [json.loads(line) for line in (tmp_path / "v").read_text().splitlines()] == [
        {"id": "a1", "blocked": True, "rules": ["1"]},
        {"id": "2", "blocked": False, "rules": ["2"]},
        {"id": "3", "blocked": False, "rules": []},
    ]
    with open_run(tmp_path / "run") as saved:
        assert saved.summary() == summary
    assert (tmp_path / "run").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("columns", ["80", "160"])
def test_the_table(tmp_path, rules, columns):
    benign = write_trace(tmp_path / "t", "/?q=bad")
    table = wafsim("replay", "--benign", benign, "--rules", rules, env={"COLUMNS": columns}).stdout
    for text in (
        "1 blocked",
        "A bad word",
        "site.conf:4",
        "ARGS:q",
        "lowercase",
        "GET /?q=bad",
        "blocked: 1 of 1",
        "95% interval",
    ):
        assert text in table
    assert max(map(len, table.splitlines())) <= int(columns)


def test_without_cost_no_figure_is_made_up(tmp_path, rules):
    summary = summary_of(
        "replay", write_trace(tmp_path / "t", "/?q=odd"), "--rules", rules, "--no-cost"
    )
    assert (summary["cost"], summary["transformations"]) == (None, [])
    assert [(r["id"], r["matches"], r["total_ns"]) for r in summary["rules"]] == [
        ("2", 1, None),
        ("1", 0, None),
    ]


def test_a_failed_expectation_is_exit_1(tmp_path, rules):
    good = {"uri": "/?q=odd", "expect": {"match": ["2"], "no_match": ["1"]}}
    bad = {"id": "wrong", "uri": "/?q=odd", "expect": {"match": ["1"], "no_match": ["2"]}}
    assert wafsim("replay", write_trace(tmp_path / "t", good), "--rules", rules).returncode == 0
    done = wafsim(
        "replay", write_trace(tmp_path / "t", good, bad), "--rules", rules, "--format", "json"
    )
    failures = [{"id": "wrong", "missing": ["1"], "unexpected": ["2"]}]
    assert done.returncode == 1
    assert json.loads(done.stdout)["expectations"] == {
        "passed": 1,
        "failed": 1,
        "failures": failures,
    }


def test_a_log_gets_a_host_and_no_blame_for_it(tmp_path):
    text = DETECTING + rule(1, "&REQUEST_HEADERS:Host", "@eq 0", "deny")
    text += rule(2, "REQUEST_HEADERS:Host", "!@streq shop.example", "deny") + rule(3, "ARGS", "bad")
    text += rule(4, "REQUEST_BODY", "bad")
    log = LOG_LINE.format("ok") + LOG_LINE.format("bad") + "not a line\n"
    summary = summary_of(
        "replay", "--benign", "-", "--rules", write_rules(tmp_path / "r", text), input=log
    )
    figures = {row["id"]: (row["matches"], row["false_positives"]) for row in summary["rules"]}
    assert figures == {"1": (0, 0), "2": (2, 0), "3": (1, 1), "4": (0, 0)}
    assert (summary["labels"]["benign_blocked"], summary["skipped"]) == (0, 1)
    assert summary["nothing_to_inspect"] == ["4"]


def test_hostile_bodies_and_a_runaway_rule_are_reported_and_the_replay_goes_on(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    bomb = f'<!DOCTYPE r [<!ENTITY e0 "lol">{entities}]><r>&e12;</r>'
    trace = write_trace(
        tmp_path / "t",
        "/?q=" + "a" * 60 + "b",
        {"headers": [["Content-Type", "application/json"]], "body": "[" * 100_000 + "]" * 100_000},
        {"headers": [["Content-Type", "text/xml"]], "body": bomb},
        "/?q=aa",
    )
    text = (
        SETTINGS
        + PARSERS
        + rule(1, "ARGS|XML:/*", "^(a|aa)+$")
        + rule(2, "REQBODY_ERROR", "@eq 1", "deny")
    )
    for dialect in ("v3", "v2"):
        summary = summary_of(
            "replay", trace, "--rules", write_rules(tmp_path / "r", text), "--dialect", dialect
        )
        assert [summary[key] for key in ("requests", "unfinished", "matched", "blocked")] == [
            4,
            0,
            3,
            2,
        ]
        assert {(row["first_request"], row["kind"], row["rule"]) for row in summary["limits"]} == {
            ("1", "regex match limit", "1"),
            ("2", "SecRequestBodyJsonDepthLimit", None),
            ("3", "XML entity expansion, depth or size", None),
        }
        assert len(summary["warnings"]) == 3


def test_a_slow_pattern_outranks_a_plain_one_and_names_its_variable(tmp_path):
    text = SETTINGS + rule(1, "ARGS", "@contains zip/") + rule(2, "ARGS", r"@rx (?=\w*/)\w")
    trace = write_trace(tmp_path / "t", "/?page=1&state=" + "QUJD" * 4000)
    first = summary_of("replay", trace, "--rules", write_rules(tmp_path / "r", text))["rules"][0]
    assert (first["id"], first["costliest_variable"]) == ("2", "ARGS:state")


def test_hostile_text_stays_text_and_secrets_are_masked(tmp_path):
    hostile = "[bold red]\x1b[2J\udcff:smile:"
    text = SETTINGS + rule(1, "ARGS", "bad", "deny,msg:'[/x]\x1b]0;t'")
    trace = write_trace(
        tmp_path / "t", {"id": hostile, "uri": f"/{hostile}?{hostile}=bad&password=hunter2"}
    )
    arguments = ("replay", trace, "--rules", write_rules(tmp_path / "r", text))
    table = wafsim(*arguments, "--verdicts", tmp_path / "v").stdout
    assert r"[bold red]\x1b[2J\xff:smile:" in table
    assert "\x1b" not in table
    assert "hunter2" not in table + json.dumps(summary_of(*arguments))
    assert "hunter2" in wafsim(*arguments, "--show-secrets").stdout
    assert json.loads((tmp_path / "v").read_text())["id"] == hostile


def test_without_libinjection_the_missing_rules_are_named(tmp_path):
    text = SETTINGS + rule(1, "ARGS", "!@detectSQLi", "deny") + rule(2, "ARGS", "x")
    arguments = (
        "replay",
        write_trace(tmp_path / "t", "/?q=x"),
        "--rules",
        write_rules(tmp_path / "r", text),
    )
    done = wafsim(*arguments, "--format", "json", env=NO_LIBRARY)
    summary = json.loads(done.stdout)
    assert (list(summary["not_evaluated"]), summary["blocked"], summary["matched"]) == (["1"], 0, 1)
    assert "NOT EVALUATED, so verdicts lack" in done.stderr
    assert all(row["operator_ns"] > 0 for row in summary["rules"])
    assert "apt install libmodsecurity3" in done.stderr
    refused = wafsim(*arguments, "--engine", "modsecurity", env=NO_LIBRARY)
    assert (refused.returncode, "libmodsecurity 3 was not found" in refused.stderr) == (2, True)


def test_nothing_from_the_library_reaches_the_terminal_or_stays_on_disk(tmp_path):
    needs.libmodsecurity()
    trace = write_trace(
        tmp_path / "t", {"headers": [["Content-Type", "text/xml"]], "body": "<a><b"}
    )
    text = SETTINGS + PARSERS + rule(1, "REQBODY_ERROR", "@eq 1", "deny")
    (tmp_path / "tmp").mkdir()
    arguments = (
        "replay",
        trace,
        "--rules",
        write_rules(tmp_path / "r", text),
        "--engine",
        "modsecurity",
    )
    done = wafsim(*arguments, "--format", "json", env={"TMPDIR": str(tmp_path / "tmp")})
    assert (json.loads(done.stdout)["blocked"], done.stderr) == (1, "")
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no traffic to replay"),
        (["gone.log"], "gone.log"),
        (["site.conf"], "site.conf"),
        (["t", "--rules", "gone.conf"], "gone.conf: no such rule file"),
        (["t", "--rules", "t"], "t:1: "),
        (["t", "--rules", "site.conf", "--out", "site.conf"], "one of the inputs"),
        (["t", "--verdicts", "t"], "one of the inputs"),
        (["t", "--out", "no/run"], "cannot write it"),
        (["t", "--paranoia", "5"], "--paranoia"),
        (["t", "--engine", "other"], "unknown engine 'other'"),
        (["cut", "--strict", "--out", "run"], "cut:2: "),
    ],
)
def test_bad_input_is_one_message_and_changes_nothing(tmp_path, rules, arguments, message):
    line = write_trace(tmp_path / "t", "/").read_text()
    (tmp_path / "cut").write_text(line + line[:9])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = wafsim("replay", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/proc/self/fd/1"])
def test_verdicts_on_stdout_stand_alone_and_replace_no_file(tmp_path, rules, name):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    command = [
        *COMMAND,
        "replay",
        write_trace(tmp_path / "t", "/"),
        "--rules",
        rules,
        "--verdicts",
        name,
    ]
    with log.open("a") as appending:
        subprocess.run(command, stdout=appending, env=ENVIRONMENT, cwd=tmp_path, check=True)
    assert log.read_text() == 'earlier\n{"id": "1", "blocked": false, "rules": []}\n'


def test_a_terminal_shows_progress_while_stdout_stays_json(tmp_path):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "replay", write_trace(tmp_path / "t", *["/"] * 30), "--format", "json"]
    environment = ENVIRONMENT | {"TERM": "xterm"}
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=environment, check=True
    )
    assert b"Replayed 30 requests" in os.read(screen, 65536)
    assert json.loads(done.stdout)["requests"] == 30
    os.close(screen)
    os.close(terminal)


def test_the_core_rule_set_is_ranked_on_a_real_log_and_the_engines_agree(tmp_path):
    needs.probe()
    whole = gzip.decompress(needs.shared("public/logs/apache-combined-10k.log.gz").read_bytes())
    log, rules = tmp_path / "access.log", needs.shared("rulesets/crs4.conf")
    # benchmarks/agreement.py takes all of it.
    log.write_bytes(b"".join(whole.splitlines(keepends=True)[::40]))
    summary = summary_of("replay", log, "--rules", rules, "--engine=modsecurity", "--engine=native")
    assert (summary["requests"], summary["skipped"], summary["warnings"]) == (250, 0, [])
    assert all(row["total_ns"] > 0 and row["evaluations"] > 0 for row in summary["rules"][:20])
    assert all(all(row["mean_ns"]) for row in summary["comparison"]["rules"][:20])
    assert summary["comparison"]["disagreements"] == []
    assert 0 < summary["blocked"] < 20
