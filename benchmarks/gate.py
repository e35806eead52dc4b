"""Holds `wafsim gate` to its word while a CPU hog runs beside it.

    python benchmarks/gate.py RULES [TRAFFIC...] [--count 50] [--hogs 1] [--only KIND]

RULES is the Core Rule Set. Identical rules must never fail, and they are timed like any others. A
planted increase of 10% must fail a check of cost, with the planted rule named first, in 48 gates
of 50. All go through the real command with its default budgets, and must end within 30 s.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from common import Checks, workloads, write_trace
from gate_plants import TARGET, TOLERANCE, added_rule, calibrated, slower_regex, write_rules

from wafsim.seclang.dialect import V3
from wafsim.seclang.ruleset import load_rules

PLANTS = {"added": added_rule, "regex": slower_regex}
TITLES = {"identical": "Identical rules", "added": "An added rule", "regex": "A slower regex"}
LEAST_CAUGHT = 48 / 50
MOST_SECONDS = 30

# It copies more than the caches hold, and ends with the pipe from its parent.
HOG = """
import select, sys
block = bytearray(2**25)
while not select.select([sys.stdin], [], [], 0)[0]:
    bytes(block), sum(range(300_000))
"""


@contextmanager
def hogs(count: int) -> Iterator[None]:
    command = [sys.executable, "-c", HOG]
    started = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(count)]
    try:
        yield
        if any(hog.poll() is not None for hog in started):
            sys.exit("a hog ended early")
    finally:
        for hog in started:
            hog.kill()
            hog.wait()


def gate(trace: str, baseline: str, rules: str) -> dict:
    command = [sys.executable, "-m", "wafsim", "gate", trace, "--baseline", baseline]
    options = ["--rules", rules, "--time-identical", "--no-config", "--format", "json"]
    start = time.monotonic()
    done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    result = json.loads(done.stdout)
    return result | {"status": done.returncode, "seconds": time.monotonic() - start}


def is_caught(result: dict, rule: str) -> bool:
    failed = [check for check in result["checks"] if check["fails"] and check["cost"]]
    named = [each["id"] for check in failed for each in check["rules"]]
    return result["status"] == 1 and named[:1] == [rule]


def report(checks: Checks, results: list[dict], rule: str | None) -> None:
    count = len(results)
    if rule is None:
        alarms = sum(each["status"] != 0 for each in results)
        checks.report("False alarms", f"{alarms} of {count}", "0", alarms == 0)
    else:
        caught = sum(is_caught(each, rule) for each in results)
        least = math.ceil(LEAST_CAUGHT * count - 1e-9)
        checks.report("Caught, and named", f"{caught} of {count}", f">= {least}", caught >= least)
    undecided = sum(any(c["status"] == "inconclusive" for c in r["checks"]) for r in results)
    checks.report("Gates with an inconclusive check", str(undecided))
    changes = [each["checks"][0]["cost"]["change_percent"] for each in results]
    checks.report("Change that the gate found", f"{min(changes):+.1f}% to {max(changes):+.1f}%")
    pairs = [each["timing"]["pairs"] for each in results]
    checks.report("Pairs of workers", f"{min(pairs)} to {max(pairs)}")
    times = [each["seconds"] for each in results]
    found = f"{statistics.median(times):.1f} s, {max(times):.1f} s"
    checks.report(
        "A gate: median, longest", found, f"< {MOST_SECONDS} s", max(times) < MOST_SECONDS
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rules")
    parser.add_argument("traffic", nargs="*")
    parser.add_argument("--count", type=int, default=50, help="gates of each kind")
    parser.add_argument("--hogs", type=int, default=1)
    parser.add_argument("--only", choices=TITLES, action="append")
    arguments = parser.parse_args()
    exchanges = [each for load in workloads(arguments.traffic).values() for each in load]
    rules, checks = load_rules([arguments.rules], V3), Checks()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trace = write_trace(str(folder / "traffic.jsonl"), exchanges)
        baseline = write_rules(rules, folder / "baseline")
        for kind in arguments.only or TITLES:
            print(f"{TITLES[kind]}, on {len(exchanges)} requests", flush=True)
            if kind in PLANTS:
                path, rule, size = calibrated(
                    PLANTS[kind], rules, baseline, folder / kind, exchanges
                )
                is_near = abs(size - TARGET) <= 2 * TOLERANCE
                checks.report(f"Planted in {rule}", f"{size:+.1f}%", f"about {TARGET:g}%", is_near)
            else:
                path, rule = write_rules(rules, folder / kind), None
            with hogs(arguments.hogs):
                results = [gate(trace, baseline, path) for _ in range(arguments.count)]
            report(checks, results, rule)
    return 1 if checks.missed else 0


if __name__ == "__main__":
    sys.exit(main())
