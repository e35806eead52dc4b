"""`wafsim hardware`, and `--hardware` on the commands that take it."""

import json

import pytest
from click.testing import CliRunner

from tests.hardware import configured
from tests.small_runs import SCORING
from tests.support import write_rules, write_trace
from wafsim import WafsimError, open_run, replay_traffic
from wafsim.cli.main import wafsim as commands
from wafsim.hardware.targets import find_target
from wafsim.runs.run import Run

folder = configured.folder
pytestmark = pytest.mark.usefixtures("folder")
CALIBRATE = ("hardware", "calibrate", "--seconds", "0.01")


def invoked(*arguments):
    runner = CliRunner(env={"COLUMNS": "80"}, catch_exceptions=False)
    return runner.invoke(commands, map(str, arguments))


def as_json(*arguments):
    return json.loads(invoked(*arguments, "--format", "json").stdout)


def test_a_calibrated_target_is_found_by_its_name(folder):
    written = as_json(*CALIBRATE, "--name", "web-1")
    shown = as_json("hardware", "show", "web-1")
    assert shown.items() < written.items()
    assert (shown["speed_basis"], shown["file"]) == ("measured", str(folder / "web-1.toml"))
    assert set(shown["speeds"]) == set(written["scatter"]) == {"regex", "memory", "bytes"}
    assert as_json("hardware", "list")["targets"][0]["name"] == "web-1"


def test_calibrating_a_known_machine_keeps_what_cannot_be_measured():
    shipped = find_target("t2.medium")
    for _ in range(2):
        assert "--hardware t2.medium" in invoked(*CALIBRATE, "--name", "t2-medium").stdout
    own = find_target("t2.medium")
    assert (own.credits, own.bandwidth_mbit) == (shipped.credits, shipped.bandwidth_mbit)
    assert (own.source.count("calibrate"), own.source.count("Price:")) == (1, 1)
    assert "estimate" not in own.source


def test_calibrating_replaces_no_file_but_a_target(tmp_path):
    (rules := tmp_path / "main.conf").write_text("SecRuleEngine On\n")
    with pytest.raises(WafsimError, match="is no target"):
        invoked(*CALIBRATE, "--out", rules)
    assert rules.read_text() == "SecRuleEngine On\n"


def test_a_name_cannot_lead_out_of_the_folder():
    with pytest.raises(WafsimError, match="--out takes a file"):
        invoked(*CALIBRATE, "--name", "../box")


def test_a_broken_file_hides_no_other_and_text_stays_inert(folder):
    (folder / "broken.toml").write_text("cores = 0")
    (folder / "odd.toml").write_text('cores = 1\nspeed = 1\nsource = "\\u001b[2J[red]"')
    listed = invoked("hardware", "list")
    assert "broken.toml:1" in listed.stderr
    assert "xeon-e3-1220-v2" in listed.stdout
    assert "…" not in listed.stdout
    shown = invoked("hardware", "show", "odd").stdout
    assert ("\x1b" in shown, "[red]" in shown) == (False, True)


def test_a_wrong_name_fails_before_the_replay_and_no_output_replaces_a_target(tmp_path):
    trace, target = write_trace(tmp_path / "t.jsonl", "/"), tmp_path / "box.toml"
    with pytest.raises(WafsimError, match="unknown hardware"):
        invoked("replay", trace, "--hardware", "pdp-11", "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()
    target.write_text("cores = 1\nspeed = 1")
    with pytest.raises(WafsimError, match="one of the inputs"):
        replay_traffic(trace, hardware=target, out=target)


def test_results_are_rescaled_and_the_saved_run_is_not(tmp_path):
    trace = write_trace(tmp_path / "t.jsonl", "/?a=union+select", "/")
    rules, out = write_rules(tmp_path / "r.conf", SCORING), tmp_path / "run"
    options = ("--rules", rules, "--engine", "native", "--out", out, "--hardware", "c4.large")
    found = as_json("replay", trace, *options)
    score = Run.open(out).facts.host.score
    assert found["hardware"]["factor"] == pytest.approx(score.modeled / 0.67)
    with open_run(out) as result:
        own = result.summary()
        assert result.summary(hardware="c4.large") == found
    assert own["hardware"] is None
    expected = own["cost"]["total_ns"] * found["hardware"]["factor"]
    assert found["cost"]["total_ns"] == pytest.approx(expected, abs=20)
    explained = as_json("explain", out, "--rule", "11", "--hardware", "c4.large")
    assert explained["cost"]["figures"] in found["rules"]
    table = invoked("explain", out, "--rule", "11", "--hardware", "c4.large").stdout
    assert "Times are modeled for c4.large, whose speed is estimated" in table


def test_a_run_without_costs_has_no_score_and_nothing_to_rescale(tmp_path):
    trace, out = write_trace(tmp_path / "t.jsonl", "/"), tmp_path / "run"
    with replay_traffic(trace, engine="native", cost=False, out=out, hardware="c4.large") as result:
        summary = result.summary()
    assert summary["hardware"] is None
    assert "nothing is rescaled" in summary["warnings"][0]
    assert Run.open(out).facts.host.score is None


def test_the_times_of_scripts_are_rescaled_with_their_rules(tmp_path):
    script = write_rules(tmp_path / "s.lua", "function main() return nil end")
    with replay_traffic(write_trace(tmp_path / "t.jsonl", "/", "/"), script) as result:
        own, slow = result.summary(), result.summary(hardware="small-vps")
    before, after = (each["lua_vm"]["scripts"][0] for each in (own, slow))
    assert after["calls"] == before["calls"] == 2
    assert after["total_ns"] == pytest.approx(
        before["total_ns"] * slow["hardware"]["factor"], abs=9
    )
