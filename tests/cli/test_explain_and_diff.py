"""`wafsim explain` and `wafsim diff`, as a user runs them."""

import gzip
import json

import pytest
from click.testing import CliRunner

from tests import needs
from tests.small_runs import SCORING, edited, request, run_of
from tests.support import wafsim
from wafsim import replay_traffic
from wafsim.cli.main import wafsim as commands
from wafsim.runs.run import Run

STORED = sorted((needs.PROJECT / "tests/runs/stored").glob("*.run.gz"))


def printed(*arguments):
    result = CliRunner().invoke(
        commands, map(str, arguments), env={"COLUMNS": "80"}, catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def saved(path, rules, *traffic):
    run_of(rules, *traffic, timed=True).save(path)
    return path


def test_hostile_traffic_stays_inert(tmp_path):
    sent = request("/[bold]\x1b[2J?%1b[red]=%1b[2J+union+select", id="a\x1b[1m", label="benign")
    before = saved(tmp_path / "a.run", edited(SCORING, "limit=5", "limit=9"), sent)
    after = saved(tmp_path / "b.run", SCORING, sent)
    outputs = (
        printed("explain", after, "--request", sent.id),
        printed("explain", after, "--rule", "11"),
        printed("diff", before, after),
    )
    for output in outputs:
        assert "\x1b" not in output
        assert "[bold]\\x1b[2J" in output
        assert max(map(len, output.splitlines())) <= 80
    assert "»union select«" in outputs[0]
    assert "score is 5 against a threshold of 5" in outputs[0]
    assert "1 new false positive," in outputs[2]
    assert "tx.limit: 9 → 5" in outputs[2]


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_runs_of_every_format(stored, tmp_path):
    path = tmp_path / "old.run"
    path.write_bytes(gzip.decompress(stored.read_bytes()))
    run = Run.open(path)
    sql = "SELECT id, rule FROM requests JOIN matches ON request = number WHERE blocked"
    blocked, rule = next(run.query(sql))
    run.close()
    assert "Blocked" in printed("explain", path, "--request", blocked)
    found = json.loads(printed("explain", path, "--rule", rule, "--format", "json"))
    assert (next(iter(found)), found["matches"]["recorded"]["blocked"] > 0) == ("schema", True)
    assert "No request is newly blocked" in printed("diff", path, path)


def test_bad_usage_and_input(tmp_path):
    path = saved(tmp_path / "a.run", SCORING)
    (tmp_path / "cut.run").write_bytes(path.read_bytes()[:5000])
    for arguments, cause in (
        (("explain", path), "either --request ID or --rule ID"),
        (("explain", path, "--rule", "\udcff"), "no rule"),
        (("diff", path, tmp_path / "cut.run"), "damaged"),
    ):
        done = wafsim(*arguments)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert cause in done.stderr


def test_crs_3_against_4_is_an_upgrade_report(tmp_path):
    needs.libmodsecurity()
    traffic, runs = needs.shared("recordings/truth.jsonl"), [tmp_path / "3.run", tmp_path / "4.run"]
    for path in runs:
        rules = needs.shared(f"rulesets/crs{path.stem}.conf")
        replay_traffic(traffic, rules, engine="modsecurity", out=path).close()
    report = printed("diff", *runs)
    assert len(report.splitlines()) < 110
    breaks, rest = report.split("What breaks")[1].split("What gets fixed")
    assert "920450" in breaks
    assert "tx.crs_validate_utf8_encoding" in breaks
    assert "932130" in rest.split("Settings")[0]
    assert "949110" not in breaks
    assert "REQUEST-942-APPLICATION" in rest
