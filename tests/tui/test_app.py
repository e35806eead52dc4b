import gzip
import re

import pytest

from tests.needs import PROJECT
from tests.small_runs import request
from tests.support import write_rules, write_trace
from tests.tui.runs import HOSTILE_SHOWN, SECRET, hostile_run, saved
from tests.tui.support import LARGE, InlineLanes, both_sizes, exploring
from wafsim.engines.protocol import EngineOptions
from wafsim.model.read_options import ReadOptions
from wafsim.replay.driver import ReplayOptions
from wafsim.traffic import Source
from wafsim.workflows.replaying import ReplayJob

# Into every screen, and whatever opens from it.
TOUR = (
    *("g", "g", "enter", "escape", "escape", "slash", "7", "enter", "w", "escape"),
    *("enter", "m", "enter", "escape", "f", "escape", "escape"),
    *("2", "3", "enter", "escape", "4", "enter", "escape", "5", "space", "6", "7"),
)


@both_sizes
def test_help_snapshot(shop, size):
    with exploring(shop, size) as tui:
        tui.press("question_mark")
        tui.matches_snapshot("help")
        tui.press("escape")
        assert "6 rules" in tui.text


def test_hostile_text_stays_text_and_secrets_stay_hidden(tmp_path):
    path, seen = hostile_run(tmp_path / "[bold]run"), []
    with exploring(path, (240, 60), baseline=hostile_run(tmp_path / "old", "[/]")) as tui:
        for key in (*TOUR, "colon", "7", "escape"):
            tui.press(key)
            seen.append(text := tui.text)
            assert text.replace("\n", "").isprintable(), key
            assert SECRET not in text + "".join(tui.notices), key
    assert "[bold]run" in seen[0]
    assert sum(HOSTILE_SHOWN in text for text in seen) > 15
    assert any("[/]0\\x1b[2J\\xff" in text for text in seen)


def test_secrets_show_when_asked_for(tmp_path):
    with exploring(hostile_run(tmp_path / "run"), LARGE, show_secrets=True) as tui:
        tui.press("3")
        assert SECRET in tui.text


@pytest.mark.parametrize("name", ["format-1", "format-4-openapi"])
def test_every_screen_opens_on_an_old_run(name, tmp_path):
    stored = PROJECT / "tests" / "runs" / "stored" / f"{name}.run.gz"
    (tmp_path / name).write_bytes(gzip.decompress(stored.read_bytes()))
    with exploring(tmp_path / name) as tui:
        for key in ("enter", "escape", *"23456"):
            tui.press(key)
            assert "wafsim failed" not in tui.text + "".join(tui.notices)
            assert any(line.strip() for line in tui.lines[2:-1])


def test_hardware_is_picked_from_a_list(shop):
    with exploring(shop) as tui:
        own = tui.lines[0]
        tui.press("H")
        tui.click("t3.micro")
        tui.press("enter")
        assert "modeled for t3.micro" in tui.lines[0]
        tui.press("w")
        assert "Times are modeled for t3.micro, whose speed is estimated" in tui.words
        tui.press("escape", "H")
        assert "▸t3.micro" in tui.text
        tui.press("home", "enter")
        assert tui.lines[0] == own


def test_hardware_that_cannot_be_used_is_reported_and_dropped(shop):
    with exploring(shop) as tui:
        tui.do(tui.app.change, hardware="gone.toml")
        assert "no such target file" in tui.notices[-1]
        assert tui.app.current.hardware is None


def test_warnings_are_counted_in_the_header(tmp_path):
    with exploring(saved(tmp_path / "run", partial=True), LARGE) as tui:
        assert "PARTIAL" in tui.lines[0]
        tui.click("1 warning")
        assert "interrupted after 19 requests" in tui.text


def test_the_palette_runs_commands_and_finds_rules(shop):
    def choose(words, wanted):
        tui.press("colon")
        tui.type(words)
        assert wanted in tui.line_with("▸")
        tui.press("enter")

    with exploring(shop) as tui:
        choose("group by", "paranoia level")
        assert "attacks.conf" in tui.lines[3]
        choose("strict", "Rule 100 Strict words")
        assert "Rule 100: Strict words" in tui.lines[2]
        tui.press("ctrl+p", "down")
        assert "List the rule's fixes" in tui.line_with("▸")


def test_light_and_dark(shop, monkeypatch):
    monkeypatch.setenv("COLORFGBG", "0;15")
    with exploring(shop) as tui:
        assert tui.app.screen.styles.background.brightness > 0.9
        tui.press("T")
        assert tui.app.screen.styles.background.brightness < 0.1


def test_without_colour_the_steps_differ_by_shade(shop, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    with exploring(shop) as tui:
        assert all(shade in tui.lines[3] for shade in "█▓▒░")
        assert "▓ transformations" in tui.text


def test_keys_work_while_an_answer_is_awaited_and_a_late_one_is_dropped(shop):
    with exploring(shop) as tui:
        tui.lanes.held["rule"] = []
        tui.press("enter", "escape", "down", "enter")
        assert tui.lines[2].strip() == "Rule 12"
        tui.lanes.release("rule")
        tui.settle()
        assert "Rule 12: Script tag" in tui.text
        assert "SQL" not in tui.text


def job_in(folder, pattern="a"):
    rules = write_rules(folder / "rules.conf", f'SecRule ARGS "@rx {pattern}" "id:5,deny"\n')
    # Long enough for more than one task.
    rows = [{"uri": f"/?x={each}", "headers": [["X", "-" * 200]]} for each in "a" * 5 + "b" * 15]
    trace = write_trace(folder / "trace.jsonl", *rows)
    options = EngineOptions((str(rules),))
    return ReplayJob([Source(str(trace))], ["native"], options, ReplayOptions(), ReadOptions())


def test_a_replay_fills_in_and_can_be_repeated_after_an_edit(tmp_path):
    lanes = InlineLanes()
    held = lanes.held["replay"] = []
    with exploring("live", lanes=lanes, job=job_in(tmp_path)) as tui:
        assert "Loading the rules" in tui.text
        for reply in (held.pop(0), held.pop(0)):
            lanes.listener(reply)
        tui.settle()
        assert re.search(r"LIVE · \d requests, 5 blocked", tui.lines[0])
        assert "x Stop" in tui.lines[-1]
        tui.press("3")
        assert "opens when the replay ends" in tui.text
        lanes.release("replay")
        tui.settle()
        assert "live  20 requests, 5 blocked" in tui.lines[0]
        assert "Slowest requests" in tui.text
        job_in(tmp_path, "b")
        tui.press("R")
        assert "20 requests, 15 blocked" in tui.lines[0]
        tui.press("6")
        assert "GET /?x=b; 5 on ARGS:x" in tui.words
        job_in(tmp_path, "(")
        tui.press("R")
        assert "rules.conf:1" in tui.notices[-1]
        assert "unsaved replay  20 requests, 15 blocked" in tui.lines[0]


def test_no_time_is_named_for_a_machine_until_it_is_ranked(shop):
    with exploring(shop) as tui:
        tui.lanes.held["ranking"] = []
        tui.do(tui.app.change, hardware="t3.micro")
        assert tui.lines[0].endswith("blocked · … for t3.micro")
        tui.lanes.release("ranking")
        tui.settle()
        assert tui.lines[0].endswith("µs each, modeled for t3.micro")


def test_a_token_in_a_path_is_masked_on_every_screen(tmp_path):
    token = "q7Rk2ZpV9xLm4TbW8cYd"
    visit = request(f"/reset/{token}?q=union+select", label="benign")
    old = saved(tmp_path / "old", 'SecAction "id:1,pass,nolog"\n', [visit])
    with exploring(saved(tmp_path / "run", requests=[visit]), LARGE, baseline=old) as tui:
        for key in ("enter", "3", "enter", "4", "6"):
            tui.press(key)
            assert "/reset/***" in tui.text
            assert token[:8] not in tui.text
