from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.small_runs import run_of
from tests.tui.runs import HOSTILE, HOSTILE_SHOWN
from tests.tui.support import both_sizes, exploring
from tests.workflows.fixing.support import replayed, time_briefly
from tests.workflows.test_explain import SCRIPT
from wafsim.workflows.exploring import optimizing
from wafsim.workflows.fixing.effect import Step
from wafsim.workflows.optimizing.report import (
    UNPROVEN,
    Capacity,
    Change,
    ChangedVerdict,
    EngineRow,
    Optimization,
    Saving,
    Total,
)
from wafsim.workflows.optimizing.stamp import check_stamp

RULES = """\
SecRuleEngine On
SecAction "id:1,phase:1,pass,nolog,skipAfter:END"
SecRule ARGS "@contains never" "id:2,phase:1,deny"
SecMarker END
SecRule ARGS "@contains evil" "id:3,phase:2,deny,t:lowercase"
"""
FIFTH, THIRD = Saving(0.2, 0.18, 0.22, 2), Saving(0.3, 0.2, 0.4, 2)
SAME = [
    Change("tags", "same-verdict", "Name rules by id", "kept", ("3",), ("One ctl.",), None, FIFTH),
    Change("phrases", "same-verdict", "Use @pm", "idle"),
]
TRADED = [
    Change("static", "trade-off", "Bypass files", "kept", (), (), "Images.", THIRD),
    Change(
        "cookie", "trade-off", HOSTILE, "changes-verdicts", (), (), "A cookie.", None, 2,
        (ChangedVerdict("7", "GET", f"/{HOSTILE}", ["3"], []),),
    ),
]  # fmt: skip


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return replayed(tmp_path, RULES)


@pytest.fixture
def jobs(monkeypatch):
    """Those that were asked for. Each gets fixed figures, in place of timed ones."""
    asked = []

    def run_optimize(job, tell):
        asked.append(job)
        changes = SAME + TRADED * job.allow_tradeoffs
        changes = [replace(c, status="skipped") if c.name in job.skip else c for c in changes]
        for change in changes:
            tell(Step(change.title))
            tell(change)
        same = Total(Saving(0.2, 0.19, 0.21, 3), 1000, 800)
        total = Total(Saving(0.5, 0.48, 0.52, 3), 1000, 500) if job.allow_tradeoffs else same
        engine = EngineRow("modsecurity", "3")
        capacity = Capacity("box", 2, "nginx", 8, 9, 12, "cpu")
        report = Optimization(
            1, None, "v3", engine, "measured", engine, 14, 14, 3, 2, changes, same, total, capacity,
            {"tx.level": "1"}, ["Nothing else loads."], [UNPROVEN] * job.allow_tradeoffs, [],
        )  # fmt: skip
        return SimpleNamespace(report=report)

    monkeypatch.setattr(optimizing, "run_optimize", run_optimize)
    return asked


@both_sizes
def test_trade_offs_come_only_when_asked_for_and_stand_apart(tmp_path, jobs, size):
    with exploring(replayed(tmp_path, RULES, cost=False), size) as tui:
        tui.press("7")
        assert "save 20% of the engine's time, measured" in tui.text
        assert "t tries them" in tui.line_with("Trade-offs: these inspect less")
        tui.press("t", "end", "up", "enter")
        assert [job.allow_tradeoffs for job in jobs] == [False, True]
        assert f"{HOSTILE_SHOWN}: 3, then no match" in tui.words
        tui.press("escape", "up")
        assert "No longer inspected: Images." in tui.text
        tui.matches_snapshot("optimize")
        tui.press("a")
        assert "a rule that never matched here" in tui.words
        assert "tx.level=1" in tui.text


def test_a_stop_keeps_what_was_decided_and_a_skip_needs_a_new_attempt(site, jobs):
    with exploring(site) as tui:
        tui.lanes.held["optimize"] = []
        tui.press("7")
        for reply in tui.lanes.held["optimize"][:3]:
            tui.lanes.listener(reply)
        tui.settle()
        assert "Use @pm…" in tui.lines[2]
        tui.press("x")
        tui.lanes.release("optimize")
        tui.press("ctrl+s")
        assert "Stopped." in tui.lines[2]
        assert "kept" in tui.line_with("Name rules by id")
        assert "Use @pm" not in tui.text
        tui.press("o", "down", "space", "ctrl+s")
        assert "to be skipped" in tui.line_with("20.0% 18.0% to 22.0%")
        assert "Save the optimized" not in tui.text
        tui.press("o")
        assert jobs[-1].skip == ["tags"]


def test_the_capacity_follows_the_hardware_without_a_new_attempt(site, jobs):
    with exploring(site) as tui:
        tui.press("7")
        assert "requests/s on host" in tui.lines[3]
        tui.do(tui.app.change, hardware="c4.large")
        assert "requests/s on c4.large" in tui.lines[3]
        assert len(jobs) == 1


def test_the_real_optimizer_runs_and_its_file_is_written(site, tmp_path, monkeypatch):
    time_briefly(monkeypatch)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    out = tmp_path / "elsewhere" / "wafsim-optimized.conf"
    out.write_text("mine")
    with exploring(site) as tui:
        tui.press("7")
        assert "kept" in tui.line_with("Drop rules that never run")
        tui.press("ctrl+s", "enter")
        assert ("Not saved." in tui.text, out.read_text()) == (True, "mine")
        out.unlink()
        tui.press("enter")
        assert check_stamp(out).fresh
        assert "@contains evil" in out.read_text()
        assert "@contains never" not in out.read_text()
        (tmp_path / "rules.conf").write_text(RULES + "SecRuleRemoveById 3")
        tui.press("ctrl+s", "enter")
        assert not check_stamp(out).fresh
        assert "have changed since they were optimized" in " ".join(tui.words.split(" │ │ "))


def test_it_says_what_to_run_if_the_files_are_not_those_of_the_run(site, tmp_path, jobs):
    (tmp_path / "rules.conf").write_text(RULES.replace("evil", "wicked"))
    with exploring(site, (400, 24)) as tui:
        tui.press("7")
        assert "have changed since this run. Press R" in tui.words
        assert f"wafsim optimize {tmp_path}/trace.jsonl --rules {tmp_path}/rules.conf" in tui.words
        (tmp_path / "trace.jsonl").unlink()
        tui.press("o")
        assert "trace.jsonl: this input of the run is no longer there" in tui.words
        assert "wafsim optimize TRAFFIC" in tui.words
    assert not jobs


def test_a_run_of_lua_is_refused(tmp_path):
    run_of({"waf.lua": SCRIPT}, engine="luajit").save(tmp_path / "run")
    with exploring(tmp_path / "run") as tui:
        tui.press("7")
        assert "only SecLang rules can be optimized" in tui.words
