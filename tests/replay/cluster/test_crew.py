"""Replays on a real scheduler with two workers."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from tests import needs
from tests.engines.harness import SETTINGS
from tests.replay.cluster.loopback import wait_until
from tests.replay.faulty import FaultySpec
from tests.replay.inline import contents
from tests.support import COMMAND, ENVIRONMENT, NO_LIBRARY, write_rules, write_trace
from wafsim import replay_traffic
from wafsim.analysis.requests import verdicts
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.errors import WafsimError
from wafsim.replay import batching
from wafsim.replay.cluster import link, machines, roster
from wafsim.replay.driver import ReplayOptions, replay
from wafsim.runs import facts
from wafsim.traffic import Source, Traffic

RULES = """
SecRule ARGS "@pmFromFile words.data" "id:1,phase:1,deny"
SecRule ARGS:n "7$" "id:2,phase:1,pass"
"""
RATE_LIMIT = """
SecAction "id:3,phase:1,nolog,pass,initcol:ip=%{REMOTE_ADDR}"
SecAction "id:6,phase:1,nolog,pass,setvar:ip.seen=+1"
SecRule IP:seen "@gt 20" "id:4,phase:1,deny"
"""
# Its count is in the VM, where no engine can save it. It reads its list only half way.
ACCESS = """
local counter = require "lib.counter"
if counter.next() > 70 then
    for word in io.lines("/etc/waf/words.data") do
        if ngx.var.args:find(word, 1, true) then return ngx.exit(403) end
    end
end
"""
COUNTER = "local n = 0 return { next = function() n = n + 1 return n end }"
SCRIPT = """function main()
    if m.getvar("ARGS.q") == io.open("words.data"):read() then return "found" end
end"""
DOCUMENT = """{"openapi": "3.1.0", "info": {"title": "", "version": ""}, "paths": {"/": {"get": {
"parameters": [{"name": "q", "in": "query", "schema": {"$ref": "word.json"}}]}}}}"""


@pytest.fixture(scope="module")
def files(running):
    folder = running.private
    (folder / "lib").mkdir(exist_ok=True)
    for name, text in {
        "plain.conf": SETTINGS + RULES,
        "limit.conf": SETTINGS + RULES + RATE_LIMIT,
        "script.conf": SETTINGS + 'SecRuleScript script.lua "id:5,phase:1,deny"',
        "words.data": "evil\n",
        "access.lua": ACCESS,
        "lib/counter.lua": COUNTER,
        "script.lua": SCRIPT,
        "api.json": DOCUMENT,
        "word.json": '{"enum": ["good"]}',
    }.items():
        write_rules(folder / name, text)
    requests = (
        {"uri": f"/?n={n}&q={'good' if n % 5 else 'evil'}", "client": f"192.0.2.{n % 3}", "time": n}
        for n in range(90)
    )
    write_trace(folder / "traffic.jsonl", *requests)
    return folder


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    for name in ("_FIRST_BYTES", "_MOST_BYTES"):
        monkeypatch.setattr(batching, name, 1000)


def spec_of(files, engine, rules, timed=False):
    options = EngineOptions((str(files / rules),), timed=timed)
    return engine_spec(engine, replace(options, lua=replace(options.lua, map=("/etc/waf",))))


def replayed(files, spec, on_progress=None, **options):
    traffic = Traffic([Source(str(files / "traffic.jsonl"))])
    return closing(replay(traffic, spec, ReplayOptions(**{"timed": False} | options), on_progress))


def results(run):
    counts = run.query("SELECT id, matches FROM rules ORDER BY id")
    return list(verdicts(run)), list(counts), contents(run)["facts"]


def half_way(action):
    done = []
    return lambda requests, _: requests >= 30 and not done and done.append(action())


@pytest.mark.parametrize(
    ("engine", "rules", "blocked"),
    [
        ("native", "plain.conf", 18),
        ("native", "limit.conf", 30),
        ("modsecurity", "limit.conf", 30),
        ("luajit", "access.lua", 4),
    ],
)
def test_a_killed_worker_changes_nothing(cluster, files, engine, rules, blocked):
    if engine == "modsecurity":
        needs.libmodsecurity()
    spec = spec_of(files, engine, rules)
    with replayed(files, spec) as one, replayed(files, spec, jobs=2) as two:
        expected = results(one)
        assert results(two) == expected
    assert sum(each["blocked"] for each in expected[0]) == blocked
    # The first by address has the first engine, which is the only busy one for some rules.
    kill = half_way(lambda: cluster.kill(min(cluster.workers)))
    with replayed(files, spec, kill, scheduler=cluster.address) as run:
        assert results(run) == expected
        assert "The cluster lost 1 worker, whose tasks ran again." in run.facts.notes
        assert not any("lost its state" in note for note in run.facts.notes)


@pytest.mark.parametrize(("engine", "rules"), [("native", "script.conf"), ("openapi", "api.json")])
def test_files_travel_to_engines_that_stay_open(cluster, files, engine, rules):
    spec, seen = spec_of(files, engine, rules), []
    watch = lambda *_: seen.append(cluster.engines())  # noqa: E731
    with (
        replayed(files, spec) as here,
        replayed(files, spec, watch, scheduler=cluster.address) as there,
    ):
        assert results(there) == results(here)
        assert sum(each["blocked"] for each in verdicts(there)) == 18
        assert set(there.files_read) == set(here.files_read)
    assert len(seen) > 2
    assert all(each == seen[0] and each.keys() == cluster.workers.keys() for each in seen)


def test_the_workers_of_these_tests_cannot_see_the_files(cluster, files):
    if not cluster.hides:
        pytest.skip("needs a mount namespace (Debian: util-linux)")
    assert list(cluster.client.run(os.listdir, str(files)).values()) == [[], []]


def test_a_crash_or_a_hang_costs_one_request(cluster, files, tmp_path):
    write_trace(tmp_path / "traffic.jsonl", "/?q=evil", "/crash", "/", "/hang", "/?q=evil")
    spec = FaultySpec.from_options(EngineOptions((str(files / "plain.conf"),), timed=False))
    with replayed(tmp_path, spec, scheduler=cluster.address, timeout=0.3) as run:
        assert [each["blocked"] for each in verdicts(run)] == [True, False, False, False, True]
        failures = run.query("SELECT number, status FROM requests WHERE status != 'finished'")
        assert list(failures) == [(2, "crashed"), (4, "timeout")]


def test_timing_keeps_to_the_cores_and_tells_of_unlike_machines(cluster, files):
    def pretend(core):
        facts._processor = lambda: f"Abacus {os.getpid()}"
        machines.usable_threads = lambda: [core]

    first, second = sorted(cluster.workers)
    third = cluster.add_worker(threads=4)
    for worker in (first, second, third):
        cluster.client.run(pretend, int(worker == second), workers=[worker])
    seen, spec = [], spec_of(files, "openapi", "api.json", timed=True)
    try:
        watch = half_way(lambda: seen.extend(cluster.engines().values()))
        with replayed(files, spec, watch, timed=True, scheduler=cluster.address) as run:
            assert sum(map(len, seen)) == 2
            assert run.timed.total_ns > 0
            assert run.facts.host.processor.startswith("Abacus")
            assert any("unlike machines (Abacus" in each for each in run.facts.warnings)
    finally:
        for worker in (first, second, third):
            cluster.kill(worker)


def refusal(files, address, on_progress=None, engine="native"):
    spec = spec_of(files, engine, "plain.conf", timed=engine == "auto")
    with pytest.raises(WafsimError) as caught:
        replayed(files, spec, on_progress, scheduler=address)
    return str(caught.value)


@pytest.mark.parametrize(
    ("lack", "engine", "words"),
    [
        ({"without": ["wafsim"]}, "native", "the worker {} has no wafsim"),
        ({"without": ["wafsim.replay.cluster"]}, "native", "the worker {} has wafsim 0"),
        ({"environment": NO_LIBRARY}, "modsecurity", "worker {}: libmodsecurity 3 was not found"),
        ({"environment": NO_LIBRARY}, "auto", "{} has native"),
    ],
)
def test_an_unfit_worker_is_named(cluster, files, lack, engine, words):
    if engine != "native":
        needs.libmodsecurity()
    worker = cluster.add_worker(**lack)
    try:
        assert words.format(worker) in refusal(files, cluster.address, engine=engine)
    finally:
        cluster.kill(worker)


def test_workers_with_other_code_are_refused(cluster, files, monkeypatch):
    monkeypatch.setattr(machines._version, "__version__", "0.0")
    assert "install this machine's there, which is 0.0 (build" in refusal(files, cluster.address)


@pytest.mark.parametrize(
    "address", ["", "8786", "host", "inproc://a:1", "http://host:80", "tcp://ann:pw@host:1", "a:0"]
)
def test_a_wrong_address(files, address):
    assert "address is like tcp://HOST:8786" in (message := refusal(files, address))
    assert "pw" not in message


def test_an_address_at_which_no_scheduler_is(cluster, files, monkeypatch):
    assert refusal(files, min(cluster.workers)).endswith("this is a worker's address")
    monkeypatch.setattr(link, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert refusal(files, address).startswith(f"{address}: cannot connect to a Dask scheduler")
        assert "TLS needs a certificate" in refusal(files, f"tls://{address}")
        silent.listen()
        assert refusal(files, address).endswith("no scheduler answers")


def test_without_the_extra(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "--scheduler needs wafsim's cluster extra" in refusal(files, "127.0.0.1:1")


def test_a_scheduler_that_is_left_without_workers(cluster, files, monkeypatch):
    for name in ("START_SECONDS", "RETURN_SECONDS"):
        monkeypatch.setattr(roster, name, 0.1)
    kill = half_way(lambda: [cluster.kill(each) for each in list(cluster.workers)])
    assert "all workers have left" in refusal(files, cluster.address, kill)
    assert "this scheduler has no workers" in refusal(files, cluster.address)


def test_a_scheduler_that_dies(cluster, files):
    address, pid = cluster.add_scheduler()
    cluster.fork_worker(address)
    kill = half_way(lambda: os.kill(pid, signal.SIGKILL))
    assert refusal(files, address, kill) == f"{address}: the connection to the scheduler was lost"


def test_engines_end_when_the_command_is_killed(cluster, files):
    command = [*COMMAND, "replay", "-", "--rules", files / "plain.conf", "--no-cost"]
    with subprocess.Popen(
        [*command, "--scheduler", cluster.address], stdin=subprocess.PIPE, env=ENVIRONMENT
    ) as client:
        wait_until(lambda: len(cluster.engines()) == 2)
        client.kill()
    wait_until(lambda: not cluster.engines())


def test_a_budget_gets_its_verdicts_from_engines_that_start_for_real(cluster, files, monkeypatch):
    monkeypatch.setattr(cluster, "forks", False)
    cluster.kill(min(cluster.workers))
    cluster.add_worker()
    named = files / "traffic.jsonl", files / "script.conf"
    with replay_traffic(*named, engine="native", budget=0.01, scheduler=cluster.address) as result:
        summary = result.summary()
    assert (summary["requests"], summary["blocked"]) == (90, 18)
    assert summary["cost"]["total_ns"] > 0
    assert "The engines ran on 2 Dask workers, on 1 machine." in summary["notes"]
