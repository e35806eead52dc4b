"""Choosing engines and figures, comparing engines, and `doctor`."""

import json
import shutil

import pytest

from tests import needs
from tests.engines.harness import SETTINGS
from tests.engines.scenarios.parts import always, rule, silently
from tests.support import NO_LIBRARY, no_compiler, summary_of, wafsim, write_rules, write_trace
from wafsim import open_run, replay_traffic
from wafsim.replay import driver
from wafsim.workflows import replaying

BOTH = ("--engine", "native", "--engine", "modsecurity")
# The native engine forgets a client after a minute of the recording; libmodsecurity never does.
FORGETFUL = (
    SETTINGS
    + silently("initcol:ip=%{REMOTE_ADDR}")
    + rule(1, "ARGS", "odd", "pass,msg:'[bold]'")
    + rule(2, "IP:seen", "@eq 1", "deny")
    + silently("setvar:ip.seen=1,expirevar:ip.seen=60", 91, 2)
)


@pytest.fixture
def replay(tmp_path):
    needs.probe()
    trace = write_trace(tmp_path / "t", "/?q=bad", "/")
    rules = write_rules(tmp_path / "r", SETTINGS + rule(1, "ARGS", "bad", "deny,t:lowercase"))
    return "replay", trace, "--rules", rules


def chosen(summary):
    return (
        summary["engine"]["name"],
        summary["cost"]["basis"],
        summary["rules"][0]["total_ns"] is not None,
    )


def test_auto_takes_the_library_where_it_can(replay):
    assert chosen(summary_of(*replay)) == ("modsecurity", "measured", True)
    assert chosen(summary_of(*replay, "--dialect", "v2")) == ("native", "modeled", True)
    without = summary_of(*replay, env=NO_LIBRARY)
    assert chosen(without) == ("native", "modeled", True)
    assert "engine is native: libmodsecurity is not installed" in without["notes"][0]


def test_auto_gives_verdicts_alone_by_the_fast_path(replay):
    summary = summary_of(*replay, "--no-cost")
    assert (summary["engine"]["name"], summary["blocked"]) == ("native", 1)
    assert not any("libmodsecurity" in note for note in summary["notes"])
    recent = {"WAFSIM_LIBMODSECURITY": needs.recent_libmodsecurity()}
    note = summary_of(*replay, "--no-cost", env=recent)["notes"][0]
    assert "follows libmodsecurity 3.0.9. This machine has 3.0.1" in note


def test_auto_takes_the_library_for_rules_that_only_that_loads(replay):
    write_rules(replay[-1], SETTINGS + rule(1, "XML:/a(", "bad", "deny"))
    assert summary_of(*replay, "--no-cost")["engine"]["name"] == "modsecurity"


def test_auto_says_what_the_library_refused(replay):
    write_rules(replay[-1], SETTINGS + always(2, "pass,ctl:ruleRemoveTargetById=1;ARGS:a@b"))
    summary = summary_of(*replay)
    assert summary["engine"]["name"] == "native"
    assert "r:4: libmodsecurity refuses this" in summary["notes"][0]


def test_pythons_own_time_is_called_that(replay):
    cost = summary_of(*replay, "--engine", "native", "--basis", "measured")["cost"]
    assert "not what a server pays" in cost["meaning"]


def test_without_a_compiler_the_model_splits_the_librarys_time(replay, tmp_path):
    summary = summary_of(*replay, env=no_compiler(tmp_path))
    assert chosen(summary) == ("modsecurity", "modeled", True)
    assert any("needs a C compiler" in note for note in summary["notes"])
    whole = summary_of(*replay, "--basis", "measured", env=no_compiler(tmp_path))
    assert chosen(whole) == ("modsecurity", "measured", False)


def test_a_library_by_a_relative_name(replay, tmp_path):
    library = needs.recent_libmodsecurity()
    shutil.copytree(library.rpartition("/")[0], tmp_path / "libs")
    name = library.rpartition("/")[2]
    summary = summary_of(*replay, "--library", name, cwd=tmp_path / "libs")
    assert summary["engine"]["library"] == str(tmp_path / "libs" / name)
    assert (summary["engine"]["version"], summary["blocked"]) == (name.rpartition(".so.")[2], 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--library", "none.so"), "none.so: no such library file"),
        (("--library", "t"), "t: cannot load it as a library"),
        (("--library", "t", "--out", "t"), "one of the inputs"),
        (("--library", "t", "--engine", "native"), "needs --engine modsecurity"),
        (("--model", "none.json"), "none.json: cannot read it"),
        (("--model", "t", "--basis", "measured"), "cannot go with --basis measured"),
        ((*BOTH, "--dialect", "v2"), "needs --engine native"),
    ],
)
def test_bad_choices_are_one_message(replay, tmp_path, arguments, message):
    done = wafsim(*replay, *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_several_engines_read_a_pipe_once_and_list_where_they_differ(tmp_path):
    needs.probe()
    visits = [{"uri": "/?q=odd&token=abc", "time": time} for time in (0, 30, 900)]
    arguments = ("replay", "-", "--rules", write_rules(tmp_path / "r", FORGETFUL), *BOTH)
    piped = write_trace(tmp_path / "t", *visits).read_text()
    summary = summary_of(*arguments, "--verdicts", tmp_path / "v", input=piped)
    comparison = summary["comparison"]
    assert [(e["name"], e["blocked"], e["cost"]["basis"]) for e in comparison["engines"]] == [
        ("native", 1, "modeled"),
        ("modsecurity", 2, "measured"),
    ]
    assert {row["id"] for row in comparison["rules"] if all(row["mean_ns"])} == {
        "1",
        "2",
        "90",
        "91",
    }
    assert comparison["blocked_differently"] == 1
    assert comparison["disagreements"] == [
        {
            "id": "3",
            "method": "GET",
            "uri": "/?q=odd&token=***",
            "verdicts": [
                {"status": "finished", "blocked": False, "rules": ["1"]},
                {"status": "finished", "blocked": True, "rules": ["1", "2"]},
            ],
        }
    ]
    lines = (tmp_path / "v").read_text().splitlines()
    assert [json.loads(line)["blocked"] for line in lines] == [False, True, False]
    table = " ".join(wafsim(*arguments, input=piped).stdout.split())
    for text in ("disagree on 1 request", "3 GET /?q=odd&token=*** allowed blocked 2", "[bold]"):
        assert text in table


def test_an_interrupted_comparison_keeps_the_first_engines_run(replay, tmp_path, monkeypatch):
    def interrupted_later(traffic, spec, options, *_):
        run = driver.replay(traffic, spec, options)
        run.facts.partial = run.facts.engine.name == "modsecurity"
        return run

    monkeypatch.setattr(replaying, "replay", interrupted_later)
    with pytest.raises(KeyboardInterrupt):
        replay_traffic(replay[1], engine=["native", "modsecurity"], out=tmp_path / "run")
    with open_run(tmp_path / "run") as saved:
        assert [saved.summary()[key] for key in ("requests", "partial")] == [2, False]


def test_two_libraries_side_by_side(replay):
    system = summary_of(*replay)["engine"]["library"]
    libraries = [system, needs.recent_libmodsecurity()]
    with replay_traffic(replay[1], replay[3], library=libraries) as result:
        comparison = result.summary()["comparison"]
    assert [engine["library"] for engine in comparison["engines"]] == libraries
    assert comparison["disagreements"] == []


def state(checkup):
    parts = checkup["engines"] + checkup["components"]
    return checkup["auto"], {part["name"]: part["fix"] for part in parts if not part["available"]}


def test_doctor_names_what_is_missing_and_how_to_get_it(tmp_path):
    needs.probe()
    checkup = summary_of("doctor")
    assert state(checkup) == ("modsecurity", {})
    assert checkup["engines"][1]["version"].startswith("3.0.")
    assert checkup["timers"]["reading_ns"] > 0
    assert "cluster" in [each["name"] for each in checkup["components"]]
    auto, fixes = state(summary_of("doctor", env=NO_LIBRARY | no_compiler(tmp_path)))
    assert (auto, set(fixes)) == ("native", {"modsecurity", "probe", "libinjection"})
    assert ("modsecurity" in fixes["modsecurity"], "gcc" in fixes["probe"]) == (True, True)
    table = wafsim("doctor", env=NO_LIBRARY).stdout
    assert all(text in table for text in (fixes["modsecurity"], "Timer quality", "picks native"))
