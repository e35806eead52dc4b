"""How fast are verdicts? Times the fast path beside libmodsecurity and Coraza, on one core.

The contenders take turns. Each turn is a new process that has seen no request, and each contender
counts with its fastest turn. The peers remember nothing, so they get an evenly spaced part of each
workload. Rules stay compiled on disk between turns, as they do for a user.
"""

import argparse
import gc
import json
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from common import Checks, pin_to_one_core, write_trace
from distinct_traffic import browser_requests, json_requests
from peers import Coraza, library_seconds

from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.engines.registry import engine_spec
from wafsim.model.exchange import Exchange
from wafsim.traffic import Source, Traffic

BATCH = 1000
HELP_SECONDS = 0.3
ONE_REQUEST_SECONDS = 2.0
WAFSIM = (sys.executable, "-m", "wafsim")


@dataclass(frozen=True)
class Workload:
    """`part` is how many requests the peers get. Targets are multiples of libmodsecurity's rate."""

    name: str
    path: str
    part: int
    target: int
    goal: int

    def read(self) -> list[Exchange]:
        return list(Traffic([Source(self.path)]))


def engine_turn(
    name: str, rules: str, read: Callable[[], Sequence[Exchange]]
) -> tuple[float, list[bool]]:
    """The seconds of an open engine's verdicts, and whether it blocks each request."""
    exchanges = read()
    # A worker holds one batch, so its collector has no whole workload to walk through.
    gc.freeze()
    engine = engine_spec(name, EngineOptions((rules,), timed=False)).open()
    seconds, blocked, heartbeat = 0.0, [], Heartbeat()
    for first in range(0, len(exchanges), BATCH):
        start = time.perf_counter()
        result = engine.run(exchanges[first : first + BATCH], False, heartbeat)
        seconds += time.perf_counter() - start
        blocked += [outcome.blocked for outcome in result.outcomes]
    return seconds, blocked


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def command_turn(*arguments: str) -> tuple[float, bytes]:
    start = time.perf_counter()
    done = subprocess.run([*WAFSIM, *arguments], capture_output=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr.decode(errors="replace"))
    return seconds, done.stdout


def replay_turn(traffic: str, rules: str) -> tuple[float, dict[str, Any]]:
    options = ("--no-cost", "--engine", "native", "--format", "json")
    seconds, output = command_turn("replay", traffic, "--rules", rules, *options)
    return seconds, json.loads(output)


def check_start(checks: Checks, rules: str, folder: Path, rounds: int) -> None:
    print("Start-up")
    seconds = min(command_turn("--help")[0] for _ in range(rounds))
    checks.report(
        "wafsim --help", f"{seconds:.2f} s", f"under {HELP_SECONDS}", seconds < HELP_SECONDS
    )
    request = write_trace(str(folder / "one.jsonl"), list(browser_requests(1)))
    checks.report("one request, rules not yet compiled", f"{replay_turn(request, rules)[0]:.2f} s")
    seconds = min(replay_turn(request, rules)[0] for _ in range(rounds))
    target = f"under {ONE_REQUEST_SECONDS}"
    checks.report("one request, again", f"{seconds:.2f} s", target, seconds < ONE_REQUEST_SECONDS)


def compare(
    checks: Checks, workload: Workload, rules: str, coraza: Coraza, folder: Path, rounds: int
) -> None:
    exchanges = workload.read()
    stride = math.ceil(len(exchanges) / workload.part)
    part = exchanges[::stride]
    first = write_trace(str(folder / "first.jsonl"), exchanges[:1])
    print(f"{workload.name}: {len(exchanges):,} requests, {len(part):,} of them for the peers")
    turns = defaultdict(list)
    for _ in range(rounds):
        turns["library"].append(in_new_process(library_seconds, rules, part))
        if not coraza.absence:
            seconds, blocked_by_coraza = coraza.run(part)
            turns["coraza"].append(seconds)
        seconds, blocked = in_new_process(engine_turn, "native", rules, workload.read)
        turns["engine"].append(seconds)
        # Twice, since a difference of two times has the noise of both.
        for _ in range(2):
            turns["start-up"].append(replay_turn(first, rules)[0])
            seconds, summary = replay_turn(workload.path, rules)
            turns["command"].append(seconds)
    best = {name: min(seconds) for name, seconds in turns.items()}
    base = len(part) / best["library"]

    def report_rate(what: str, rate: float, has_target: bool = False) -> None:
        target = f"{workload.target} times; the goal is {workload.goal}" if has_target else ""
        is_met = not has_target or rate / base >= workload.target
        checks.report(what, f"{rate:,.1f}/s {rate / base:6.1f} times", target, is_met)

    report_rate("libmodsecurity", base)
    if coraza.absence:
        checks.report(coraza.name, f"absent: {coraza.absence}")
    else:
        report_rate(coraza.name, len(part) / best["coraza"])
    report_rate("wafsim, the engine alone", len(exchanges) / best["engine"], has_target=True)
    what = f"wafsim, the command less {best['start-up']:.2f} s of start-up"
    if (seconds := best["command"] - best["start-up"]) > 0:
        report_rate(what, (len(exchanges) - 1) / seconds, has_target=True)
    else:
        checks.report(what, "lost in noise", "a larger workload", is_met=False)

    expected = in_new_process(engine_turn, "modsecurity", rules, partial(list, part))[1]
    checks.report("blocked of the part, by libmodsecurity", f"{sum(expected):,}")
    if not coraza.absence:
        checks.report("  by Coraza", blocks_beside(blocked_by_coraza, expected))
    found = blocked[::stride]
    checks.report("  by wafsim", blocks_beside(found, expected), "none differs", found == expected)
    counts = (summary["blocked"], summary["requests"])
    is_same = counts == (sum(blocked), len(blocked))
    checks.report(
        "blocked by the command", "{:,} of {:,}".format(*counts), "as the engine", is_same
    )


def blocks_beside(found: Sequence[bool], expected: Sequence[bool]) -> str:
    differences = sum(one != other for one, other in zip(found, expected, strict=True))
    return f"{sum(found):,} ({differences:,} differ)"


def workloads(log: str, folder: Path, scale: float) -> list[Workload]:
    def scaled(count: int) -> int:
        return max(2, round(count * scale))

    browser = write_trace(str(folder / "browser.jsonl"), list(browser_requests(scaled(10_000))))
    bodies = write_trace(str(folder / "bodies.jsonl"), list(json_requests(scaled(200))))
    return [
        Workload("log", log, scaled(2500), target=20, goal=50),
        Workload("browser", browser, scaled(1250), target=5, goal=10),
        Workload("json", bodies, scaled(12), target=5, goal=10),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="a real access log")
    parser.add_argument("rules", help="a file that includes CRS")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", action="append", choices=("start", "log", "browser", "json"))
    parser.add_argument("--scale", type=float, default=1.0, help="of the parts and generated files")
    asked = parser.parse_args()
    checks = Checks()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        coraza = Coraza(asked.rules, folder / "coraza")
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        pin_to_one_core()
        if not asked.only or "start" in asked.only:
            check_start(checks, asked.rules, folder, asked.rounds)
        for workload in workloads(asked.log, folder, asked.scale):
            if not asked.only or workload.name in asked.only:
                compare(checks, workload, asked.rules, coraza, folder, asked.rounds)
    return bool(checks.missed)


if __name__ == "__main__":
    sys.exit(main())
