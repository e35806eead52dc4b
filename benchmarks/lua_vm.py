"""What a ModSecurity script costs: by VM and runtime, and beside the real servers.

python -m benchmarks.lua_vm
"""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.common import Checks, pin_to_one_core, workloads
from tests.apache import apache_with
from tests.engines.lua.modsecurity.servers import library_session
from wafsim.engines.protocol import Engine, EngineOptions, Heartbeat
from wafsim.engines.registry import engine_spec
from wafsim.model.exchange import Exchange
from wafsim.model.lua_options import VM_MODES, LuaOptions

STARTER = Path(__file__).parent.parent / "rules/lua/modsecurity/signed-links.lua"
PUBLISHED_RATIO = 616 / 112
ROUNDS, REQUESTS = 9, 100
# Apache shares its core with the client and the backend, so each call finds the caches cold.
TOLERANCE = 0.3

# Debian has no md5 module for libmodsecurity's Lua, so the starter script runs only in Apache.
SCRIPTS = {
    "an empty main": "function main() end",
    "100 calls of m": """function main()
        for n = 1, 25 do
            local agent = m.getvar("REQUEST_HEADERS.User-Agent", { "urlDecode", "lowercase" })
            local hosts = m.getvars("REQUEST_HEADERS.Host")
            m.setvar("tx.last", m.getvar("REQUEST_URI"))
        end
    end""",
    "1,000 tables": """local known = {}
    for n = 1, 1000 do known["/page/" .. n] = { number = n } end
    function main() return known[m.getvar("REQUEST_FILENAME")] and "known" end""",
    "300 patterns": """local words = {}
    for n = 1, 300 do words[n] = "w" .. n .. "%s*=%d+" end
    function main()
        local agent = m.getvar("REQUEST_HEADERS.User-Agent") or ""
        local text = (m.getvar("REQUEST_URI") .. agent):lower()
        for _, word in ipairs(words) do
            if text:find(word) then return word end
        end
    end""",
}

# Runs the requests, and returns the mean time of one.
Gauge = Callable[[], float]


def open_script(script: Path, runtime: str, mode: str, dialect: str = "v3") -> Engine:
    options = EngineOptions((str(script),), dialect, lua=LuaOptions(vm=mode, runtime=runtime))
    return engine_spec("luajit", options).open()


def reported(engine: Engine, requests: Sequence[Exchange]) -> Gauge:
    return lambda: (
        sum(each.cost_ns or 0 for each in engine.run(requests, True, Heartbeat()).outcomes)
        / len(requests)
    )


def in_turn(*gauges: Gauge) -> list[list[float]]:
    """A row for each round, after one to warm up."""
    return [[gauge() for gauge in gauges] for _ in range(ROUNDS + 1)][1:]


def compare_vms(checks: Checks, requests: Sequence[Exchange]) -> None:
    print(f"{STARTER.name}, per request")
    kinds = [(runtime, mode) for runtime in ("lua5.1", "lua5.3", "luajit") for mode in VM_MODES]
    rounds = in_turn(*(reported(open_script(STARTER, *kind), requests) for kind in kinds))
    ns = dict(zip(kinds, map(median, zip(*rounds, strict=True)), strict=True))
    for (runtime, mode), mean in ns.items():
        checks.report(f"{runtime}, {mode}", f"{mean / 1000:.1f} µs")
    checks.report("Published: 616 µs to 112 µs", f"{PUBLISHED_RATIO:.1f} times")
    ratio = ns["lua5.1", "per-request"] / ns["luajit", "reuse"]
    checks.report(
        "New PUC Lua VM to reused LuaJIT VM", f"{ratio:.1f} times", "3 or more", ratio >= 3
    )


def compare_with_server(
    checks: Checks, name: str, with_script: Gauge, without: Gauge, wafsim: Gauge
) -> None:
    rounds = in_turn(with_script, without, wafsim)
    added = median(one - other for one, other, _ in rounds)
    ratio = median(ours / (one - other) for one, other, ours in rounds)
    found = f"{ratio:.2f} of {added / 1000:.0f} µs"
    checks.report(name, found, f"within {TOLERANCE:.0%}", abs(ratio - 1) <= TOLERANCE)


def write_rules(folder: Path, source: str) -> tuple[Path, Path, Path]:
    """Rules with the script and without it, and the script."""
    script, calling, plain = folder / "s.lua", folder / "calling.conf", folder / "plain.conf"
    script.write_text(source)
    plain.write_text('SecRuleEngine On\nSecRequestBodyAccess On\nSecAction "id:1,phase:2,nolog"\n')
    calling.write_text(f'{plain.read_text()}SecRuleScript {script} "id:2,phase:2,pass,nolog"\n')
    return calling, plain, script


def in_library(rules: Path, requests: Sequence[Exchange]) -> Gauge:
    session = library_session(rules)

    def gauge() -> float:
        start = time.thread_time_ns()
        for each in requests:
            session.run(each, Heartbeat())
        return (time.thread_time_ns() - start) / len(requests)

    return gauge


def in_apache(send: Callable[[Exchange], object], pid: int, requests: Sequence[Exchange]) -> Gauge:
    def cpu_ns() -> int:
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads)

    def gauge() -> float:
        start = cpu_ns()
        for each in requests:
            send(each)
        return (cpu_ns() - start) / len(requests)

    return gauge


def compare_with_servers(checks: Checks, folder: Path, requests: Sequence[Exchange]) -> None:
    print("Reported cost, as a share of the CPU time that the script adds to libmodsecurity")
    for name, source in SCRIPTS.items():
        *rules, script = write_rules(folder, source)
        calling, plain = (in_library(each, requests) for each in rules)
        ours = reported(open_script(script, "lua5.3", "per-request"), requests)
        compare_with_server(checks, name, calling, plain, ours)
    print("The same for Apache")
    for name, source in {STARTER.name: STARTER.read_text(), **SCRIPTS}.items():
        *rules, script = write_rules(folder, source)
        ours = reported(open_script(script, "lua5.1", "per-request", "v2"), requests)
        with apache_with(rules[0]) as one, apache_with(rules[1]) as other:
            calling, plain = (in_apache(each.send, each.pid, requests) for each in (one, other))
            compare_with_server(checks, name, calling, plain, ours)


def time_replay(checks: Checks, requests: Sequence[Exchange]) -> None:
    print(f"CPU time to replay 100,000 requests through {STARTER.name}, with a new VM for each")
    engine = open_script(STARTER, "lua5.3", "per-request")
    for name, timed in (("With costs", True), ("--no-cost", False)):
        start = time.thread_time()
        for _ in range(ROUNDS):
            engine.run(requests, timed, Heartbeat())
        seconds = (time.thread_time() - start) * 100_000 / (ROUNDS * len(requests))
        checks.report(name, f"{seconds:.0f} s", "under 2 minutes", seconds < 120)


def main() -> int:
    pin_to_one_core()
    checks = Checks()
    requests = [
        replace(each, response=None)
        for each in workloads([])["browser"][:REQUESTS]
        if not each.body
    ]
    compare_vms(checks, requests)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        compare_with_servers(checks, Path(folder), requests)
    time_replay(checks, requests)
    return int(checks.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
