import json
import signal
import subprocess
from contextlib import closing

import pytest

from tests.engines.harness import SETTINGS
from tests.engines.scenarios.parts import rule, silently
from tests.replay.faulty import FaultySpec
from tests.support import COMMAND, ENVIRONMENT, write_rules, write_trace
from wafsim import open_run, replay_traffic
from wafsim.analysis.requests import verdicts as verdicts_of
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.replay import crew
from wafsim.replay.driver import ReplayOptions, replay
from wafsim.traffic import Source, Traffic
from wafsim.workflows import bundled


def counts(result):
    rules = {
        r["id"]: (r["evaluations"], r["matches"], r["work"]) for r in result.summary()["rules"]
    }
    return rules, list(result.verdicts())


def test_workers_and_timing_change_no_verdict_and_no_count():
    traffic = [bundled.ATTACK_CORPUS, bundled.DEMO_CAPTURE]
    with replay_traffic(traffic) as one, replay_traffic(traffic, jobs=2) as two:
        assert counts(one) == counts(two)
        with replay_traffic(traffic, cost=False) as untimed:
            assert list(untimed.verdicts()) == list(one.verdicts())


def test_a_crash_in_a_stretch_costs_one_request_and_a_kill_none(tmp_path):
    (cue := tmp_path / "cue").touch()
    uris = ["/?a=1", "/"] * 40 + [f"/killed{cue}", "/?a=1", "/crash"] + ["/?a=1", "/"] * 40
    rules = write_rules(tmp_path / "r.conf", SETTINGS + rule(1, "ARGS", "1", "deny"))
    spec = FaultySpec.from_options(EngineOptions((str(rules),), timed=False))
    traffic = Traffic([Source(str(write_trace(tmp_path / "t", *uris)))])
    with closing(replay(traffic, spec, ReplayOptions(False, jobs=3))) as run:
        found = [(each["id"], each["blocked"], each.get("status")) for each in verdicts_of(run)]
        assert (run.totals.matches["1"], run.facts.notes[-1:], cue.exists()) == (81, [], False)
    assert found == [
        (str(number), "?" in uri, "crashed" if uri == "/crash" else None)
        for number, uri in enumerate(uris, 1)
    ]


def test_timing_gets_no_more_workers_than_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(crew, "usable_threads", lambda: [0])
    rules = write_rules(tmp_path / "r.conf", SETTINGS + rule(1, "ARGS", "1"))
    spec = engine_spec("native", EngineOptions((str(rules),)))
    for timed, size in ((True, 1), (False, 2)):
        with closing(crew.LocalCrew(spec, timed, 10, jobs=2)) as workers:
            assert (workers.size, len(workers.notes)) == (size, 2 - size)


def test_progress_is_of_the_requests_that_are_done(tmp_path):
    trace = write_trace(tmp_path / "t", *["/" + "a" * 5000] * 400)
    traffic, told = Traffic([Source(str(trace))]), []
    spec = engine_spec("native", EngineOptions((str(bundled.STARTER_RULES),), timed=False))
    replay(traffic, spec, ReplayOptions(timed=False), lambda *each: told.append(each)).close()
    known = [(done / 400, share) for done, share in told if share is not None]
    assert (len(known) > 2, known[-1]) == (True, (1, 1))
    assert all(share == pytest.approx(real, abs=0.05) for real, share in known)


def test_rules_that_keep_state_run_in_one_worker(tmp_path):
    text = SETTINGS + silently("setvar:global.n=+1") + rule(1, "GLOBAL:n", "@eq 50", "deny")
    trace = write_trace(tmp_path / "t", *["/"] * 60)
    with replay_traffic(trace, write_rules(tmp_path / "r.conf", text), jobs=2) as result:
        assert [each["id"] for each in result.verdicts() if each["blocked"]] == ["50"]
        assert any("one worker" in note for note in result.summary()["notes"])


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_a_partial_run_that_adds_up(tmp_path, interruption):
    out, verdicts = tmp_path / "run", tmp_path / "verdicts"
    command = [*COMMAND, "replay", "-", "--out", out, "--verdicts", verdicts, "--format", "json"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=ENVIRONMENT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # A pipe holds little, so once this is written most of it has been replayed.
        process.stdin.write(
            (json.dumps({"method": "GET", "uri": "/" + "a" * 900}) + "\n").encode() * 3000
        )
        process.stdin.flush()
        process.send_signal(interruption)
        printed, complaints = process.stdout.read(), process.stderr.read()
    summary = json.loads(printed)
    assert (process.returncode, summary["partial"]) == (130, True)
    assert b"partial" in complaints
    assert b"Traceback" not in complaints
    assert 0 < summary["requests"] == len(verdicts.read_text().splitlines()) < 3000
    in_rules = sum(row["total_ns"] for row in summary["rules"])
    assert in_rules + summary["cost"]["outside_rules_ns"] == summary["cost"]["total_ns"]
    with open_run(out) as saved:
        assert saved.summary() == summary
