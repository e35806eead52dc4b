"""The gate's options and settings. Only the last test runs a gate."""

import gzip
import json
from pathlib import Path

import click
import pytest

from tests.repositories import commit, write_files
from tests.support import wafsim, write_trace
from tests.workflows.gate.test_git_baseline import load
from wafsim.cli.gate import gate
from wafsim.model.errors import WafsimError
from wafsim.workflows.gate import gating

SETTINGS = 'rules = ["waf", "more.conf"]\nbaseline = "git:main"\nbenign = "t.jsonl"\n'


class StartedError(Exception):
    pass


@pytest.fixture
def job_of(tmp_path, monkeypatch):
    def stop(job, _):
        raise StartedError(job)

    def job_of(*arguments):
        with pytest.raises(StartedError) as caught:
            gate.main(list(arguments), "wafsim gate", standalone_mode=False)
        return caught.value.args[0]

    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    monkeypatch.setattr(gating, "run_gate", stop)
    return job_of


@pytest.mark.parametrize(
    "files",
    [
        {"wafsim.toml": SETTINGS, "pyproject.toml": "[tool.wafsim]\nwrong = 1"},
        {"wafsim.toml": "[gate]\n" + SETTINGS, "below/pyproject.toml": "[project]\nname='wafsim'"},
        {"pyproject.toml": "[tool.wafsim]\n" + SETTINGS},
    ],
)
def test_settings_are_found_above_and_paths_start_there(job_of, tmp_path, files):
    write_files(tmp_path, files)
    job = job_of()
    assert (job.options.rules, job.baseline) == (("../waf", "../more.conf"), ("git:main",))
    assert [(source.path, source.label) for source in job.sources] == [("../t.jsonl", "benign")]


def test_flags_win_and_their_traffic_replaces_all_of_the_files(job_of, tmp_path):
    more = "max_cost_increase = 8\nmax-p99-increase = 30.5\nsarif = 'x'\nlua-map = '/etc=lua'"
    write_files(tmp_path, {"other.toml": SETTINGS + more})
    job = job_of("u.log", "--config", "../other.toml", "--max-cost-increase", "5%", "--rules", "r")
    assert (job.budgets.max_cost_increase, job.budgets.p99, job.options.rules) == (5, 30.5, ("r",))
    assert [source.path for source in job.sources] == ["u.log"]
    assert (job.outputs, job.options.lua.map) == ([Path("../x")], ("/etc=../lua",))


@pytest.mark.parametrize("arguments", [["--no-config"], []])
def test_the_search_can_be_switched_off_and_ends_at_a_repository(job_of, tmp_path, arguments):
    write_files(tmp_path, {"wafsim.toml": SETTINGS} | ({} if arguments else {"below/.git": ""}))
    with pytest.raises(click.UsageError, match="Missing option '--rules'"):
        job_of(*arguments)


@pytest.mark.parametrize(
    "saved",
    [
        SETTINGS.replace("\n", "\r\n").encode("utf-8-sig"),
        SETTINGS.encode("utf-16"),
        gzip.compress(SETTINGS.encode(), mtime=0),
    ],
    ids=["windows", "utf-16", "gzip"],
)
def test_a_file_as_people_save_it(job_of, tmp_path, saved):
    (tmp_path / "wafsim.toml").write_bytes(saved)
    assert job_of().baseline == ("git:main",)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("max-cost-increse = 5", "did you mean 'max-cost-increase'?"),
        ("max-cost-increase = '5%'", "must be a number without quotes"),
        ("max-cost-increase = nan", "not finite"),
        ("max-cost-increase = -1", "not in the range"),
        ("jobs = true", "must be a whole number"),
        ("rules = [1]", "must be text in quotes, or a list"),
        ("dialect = 'v4'", "not one of 'v3', 'v2'"),
        ("lua-allow-ffi = true", "only on the command line"),
        ("scheduler = 'tcp://127.0.0.1:1'", "scheduler works only in a file that --config names"),
        ("benign = ['a.log', 'memory://b.log']", "URL works only in a file that --config names"),
        ("rules = ", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_named_with_its_line(job_of, tmp_path, line, cause):
    other = "[tool.other]\njobs = 1\nrules = 2\n"
    write_files(tmp_path, {"pyproject.toml": f"{other}[tool.wafsim]\n\n{line}\n"})
    with pytest.raises(WafsimError) as caught:
        job_of()
    assert str(caught.value.position) == "../pyproject.toml:6"
    assert cause in caught.value.cause


def test_a_file_that_is_named_may_give_a_scheduler_and_urls(job_of, tmp_path):
    more = "scheduler = 'tcp://127.0.0.1:1'\nattack = 'memory://a.log'"
    write_files(tmp_path, {"wafsim.toml": SETTINGS + more})
    job = job_of("--config", "../wafsim.toml")
    assert (job.scheduler, job.sources[1].path) == ("tcp://127.0.0.1:1", "memory://a.log")


def test_no_report_replaces_the_settings(job_of, tmp_path):
    write_files(tmp_path, {"wafsim.toml": SETTINGS})
    with pytest.raises(WafsimError, match="one of the inputs"):
        job_of("--markdown", "../wafsim.toml")


def test_a_timeout_must_be_a_number(job_of, tmp_path):
    with pytest.raises(click.BadParameter, match="not finite"):
        job_of("--timeout", "nan")
    write_files(tmp_path, {"wafsim.toml": "timeout = nan"})
    with pytest.raises(WafsimError, match="not finite"):
        job_of()


def test_two_documents_cannot_share_standard_output(job_of, tmp_path):
    write_files(tmp_path, {"wafsim.toml": SETTINGS + "junit = '-'"})
    assert job_of().outputs == job_of("--format", "junit").outputs == [Path("-")]
    with pytest.raises(click.UsageError, match="both write to standard output"):
        job_of("--format", "json")


def test_a_commit_gives_the_rules_that_its_settings_named(job_of, tmp_path):
    rules = {f"{n}/r.conf": f'SecRule ARGS "x" "id:{n},deny"' for n in (1, 2, 3)}
    settings = "baseline = 'git:HEAD'\ntraffic = 't.jsonl'\nrules = %s"
    commit(tmp_path, rules | {"wafsim.toml": settings % "['2/r.conf', '1']\nretired = 1"})
    write_files(tmp_path, {"wafsim.toml": settings % "['1', '3/r.conf']"})
    assert load(*(job := job_of()).options.rules, settings=job.settings)[0] == [2, 1]
    assert job_of("--rules", "../1").settings is None


def test_a_bare_gate_prints_json_and_writes_its_files(tmp_path):
    write_trace(tmp_path / "t.jsonl", "/?q=select")
    settings = "rules='b.conf'\nbaseline='a.conf'\nbenign='t.jsonl'\ntime-limit=0\njunit='j.xml'"
    rules = {f"{n}.conf": f'SecRule ARGS "{p}" "id:1,deny"' for n, p in ("ax", "be")}
    write_files(tmp_path, rules | {"wafsim.toml": settings})
    done = wafsim("gate", "--format", "json", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, next(iter(result)), result["passed"]) == (1, "schema", False)
    assert result["checks"][3]["rules"][0]["file"] == "b.conf"
    assert "Rule 1 (changed) at b.conf:1 newly blocks 1 request" in (tmp_path / "j.xml").read_text()
