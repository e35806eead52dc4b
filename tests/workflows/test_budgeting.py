import json
import math
import os
import threading
from contextlib import closing

import pytest

from tests import needs
from tests.small_runs import SCORING
from tests.support import wafsim, write_rules, write_trace
from wafsim import WafsimError, open_run, replay_traffic
from wafsim.model.exchange import Exchange
from wafsim.replay.budget.sampler import Budget
from wafsim.reports.run.formats import FORMATS
from wafsim.runs.run import Run
from wafsim.terminal.tables import print_summary
from wafsim.traffic import Source, Traffic
from wafsim.workflows import budgeting, bundled
from wafsim.workflows.budgeting import is_large, planned
from wafsim.workflows.reporting.job import ReportJob, run_report
from wafsim.workflows.stored.origin import job_again

# No machine times 600 requests in this, and any times them in the other.
TOO_SHORT, AMPLE = 0.0001, 1000
LINE = '192.0.2.{} - - [01/Jan/2025:00:00:00 +0000] "GET {} HTTP/1.1" 200 5 "-" "Firefox"\n'
URIS = [f"/?q=union+select+{n}" if n % 50 == 7 else f"/page/{n}?a=1" for n in range(600)]
LOG = "".join(LINE.format(n % 9, uri) for n, uri in enumerate(URIS))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("budget")
    (folder / "access.log").write_text(LOG)
    write_rules(folder / "rules.conf", SCORING)
    return folder


def replayed(folder, traffic="access.log", engine="native", **options):
    with replay_traffic(
        folder / traffic, folder / "rules.conf", engine=engine, **options
    ) as result:
        return result.summary(), list(result.verdicts())


@pytest.fixture(scope="module")
def full(folder):
    return replayed(folder, budget=AMPLE)


@pytest.fixture(scope="module")
def saved(folder):
    replayed(folder, budget=TOO_SHORT, jobs=2, out=folder / "run")
    return folder / "run"


@pytest.fixture
def small_is_large(monkeypatch):
    monkeypatch.setattr(budgeting, "_LARGE", ((100, 100),))
    monkeypatch.setattr(budgeting, "DEFAULT_SECONDS", TOO_SHORT)


def counts(summary):
    matches = {row["id"]: row["matches"] for row in summary["rules"]}
    return summary["requests"], summary["matched"], summary["blocked"], matches


def test_if_all_requests_fit_the_run_is_an_ordinary_one(full):
    summary, verdicts = full
    assert (summary["cost"]["sampling"], len(verdicts), summary["blocked"]) == (None, 600, 12)
    assert not any("sample" in note for note in summary["notes"])


def test_a_sampled_run_has_every_verdict_and_count(saved, full):
    with open_run(saved) as result:
        summary, verdicts, requests = result.summary(), result.verdicts(), result.frame("requests")
        assert (counts(summary), list(verdicts)) == (counts(full[0]), full[1])
    sample = summary["cost"]["sampling"]
    assert requests.cost_ns.count() == sample["timed"] < 600
    assert (requests.cost_ns * requests.weight).sum() == pytest.approx(summary["cost"]["total_ns"])
    assert sample["verdicts_differ"]["requests"] == 0
    with closing(Run.open(saved)) as run:
        assert job_again(run, None).budget == TOO_SHORT
        for (number,) in run.query("SELECT number FROM requests WHERE cost_ns NOT NULL"):
            kept = run.exchange(number)
            assert (kept.id, kept.uri) == (str(number), URIS[number - 1].encode())


def test_whatever_shows_a_sampled_run_says_so(saved, capsys):
    report = run_report(ReportJob(saved, None, None, False, 9, 9, FORMATS["html"].parts))
    words = report.sample.words
    print_summary(report.summary, 3)
    assert "SAMPLED" in capsys.readouterr().out
    for name in ("html", "markdown", "json"):
        assert words in FORMATS[name].render(report)
    assert "sampled)" in json.loads(FORMATS["speedscope"].render(report))["profiles"][0]["name"]
    assert any(words in note for note in report.capacity.notes)


def test_a_large_input_is_sampled_unless_that_is_turned_off(folder, full, small_is_large):
    summary, verdicts = replayed(folder)
    assert (summary["cost"]["sampling"]["is_default"], verdicts) == (True, full[1])
    assert summary["notes"][0].startswith("The input is large")
    traffic = Traffic([Source(folder / "access.log")])
    for seconds, timed, runs in ((math.inf, True, 1), (5, False, 1), (None, True, 2)):
        with planned(traffic, seconds, timed, runs) as plan:
            assert plan.budget is None
    with planned(traffic, 5, True, 2) as plan:
        assert plan.budget == Budget(5)


@pytest.mark.parametrize("budget", [None, AMPLE])
def test_a_pipe_is_read_once_whatever_becomes_of_it(folder, tmp_path, full, small_is_large, budget):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(LOG,), daemon=True).start()
    summary, verdicts = replayed(folder, pipe, budget=budget)
    assert (verdicts, summary["cost"]["sampling"] is None) == (full[1], budget == AMPLE)


def test_ctrl_c_while_a_pipe_is_sized_up_leaves_what_was_read(tmp_path, monkeypatch):
    def steps(*_):
        yield from [Exchange(b"GET", b"/")] * 3
        raise KeyboardInterrupt

    os.mkfifo(pipe := tmp_path / "pipe")
    monkeypatch.setattr(Traffic, "steps", steps)
    with planned(Traffic([Source(pipe)]), None, True, 1) as plan:
        assert (plan.is_partial, len(list(plan.traffic))) == (True, 3)


def test_large_means_many_lines_or_many_large_bodies():
    line = Exchange(b"GET", b"/index.html?a=1", headers=((b"User-Agent", b"x" * 300),))
    json_type = ((b"Content-Type", b"application/json"),)
    order = Exchange(b"POST", b"/", headers=json_type, body=b'"a long enough value, too",' * 500)
    upload = Exchange(b"POST", b"/", body=bytes(10**8))
    sizes = [(line, 10_000), (order, 400), (upload, 5), (line, 50_000), (order, 1000), (upload, 50)]
    assert [is_large([each] * count) for each, count in sizes] == [False] * 3 + [True] * 3


@pytest.mark.parametrize(
    ("engine", "budget", "judge"),
    [
        ("auto", None, "native"),
        ("modsecurity", None, "native"),
        (["modsecurity", "native"], TOO_SHORT, "modsecurity"),
    ],
)
def test_the_library_gives_way_for_verdicts_unless_it_is_compared(
    folder, full, small_is_large, engine, budget, judge
):
    needs.libmodsecurity()
    summary, verdicts = replayed(folder, engine=engine, budget=budget)
    sample = summary["cost"]["sampling"]
    assert (summary["engine"]["name"], sample["verdict_engine"]) == ("modsecurity", judge)
    assert (verdicts, sample["verdicts_differ"]["requests"]) == (full[1], 0)


def test_an_operation_outside_the_sample_has_its_count_but_no_time(tmp_path):
    paths = {f"/{n:02}": {"get": {"responses": {}}} for n in range(20)}
    (document := tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.0", "paths": paths}))
    trace = write_trace(tmp_path / "t.jsonl", *list(paths) * 30)
    with replay_traffic(trace, document, engine="openapi", budget=TOO_SHORT) as result:
        summary = result.summary()
    rows = summary["openapi"]["operations"]
    assert [row["requests"] for row in rows] == [30] * 20
    assert rows[-1]["mean_ns"] is None
    assert rows[0]["mean_ns"] == pytest.approx(summary["cost"]["max_ns"], rel=0.01)


def test_a_budget_is_a_time_or_all():
    done = wafsim("replay", bundled.DEMO_CAPTURE, "--budget", "0")
    assert done.returncode == 2
    assert "neither a number of seconds above 0, nor 'all'" in done.stderr
    for budget in (-1, math.nan, "some", True):
        with pytest.raises(WafsimError, match="budget"):
            replay_traffic(bundled.DEMO_CAPTURE, budget=budget)
