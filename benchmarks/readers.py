"""Does reading take time in step with a recording's size, and no more memory?

Usage: python benchmarks/readers.py [KIND]... Exits 1 if ten times the size takes over 11 times as
long, or over 1.3 times the memory. The small file is converted again and again on the same core
as the large one, so that both meet the same noise. Start-up is taken off each time.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import capture_traffic
import text_traffic
from common import Checks, pin_to_one_core

FACTOR = 10
CAPTURES = ("keep-alive", "short-connections", "large-bodies", "http2", "tls")
# The kernel's ru_maxrss would include this process, from which the child is forked.
MEASURED = """
import atexit, re, sys, time
from wafsim.cli.main import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(time.process_time(), peak()))
main()
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def prepare(folder: Path, kind: str, requests: int) -> list[str]:
    """Writes a recording, and returns the arguments that read it."""
    folder.mkdir()
    path = folder / "recording"
    if kind in text_traffic.KINDS:
        text_traffic.write_recording(path, requests, text_traffic.KINDS[kind])
        return [str(path), *text_traffic.KINDS[kind].options]
    keylog = capture_traffic.write_capture(path, requests, kind)
    return [str(path), *(["--keylog", str(keylog)] if keylog else [])]


def convert(arguments: list[str], requests: int) -> Usage:
    command = [
        sys.executable,
        "-c",
        MEASURED,
        "convert",
        *arguments,
        "--strict",
        "--format",
        "json",
    ]
    command += ["--out", str(Path(arguments[0]).with_name("trace"))]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    summary, _, usage = done.stdout.partition("\n")
    if done.returncode or json.loads(summary)["requests"] != requests:
        sys.exit(f"Expected {requests:,} requests: {summary} {done.stderr}")
    seconds, kibibytes = map(float, usage.split())
    return Usage(seconds, kibibytes / 1024)


def check(checks: Checks, kind: str, folder: Path) -> None:
    size = (text_traffic.KINDS | capture_traffic.KINDS)[kind].requests
    tiny, small, large = (prepare(folder / str(n), kind, n) for n in (1, size, FACTOR * size))
    rounds = []
    with ThreadPoolExecutor(1) as pool:
        whole = pool.submit(convert, large, FACTOR * size)
        # A process that has the core to itself runs faster, so none may outlast the large one.
        while not (rounds and whole.done()):
            rounds.append((convert(tiny, 1), convert(small, size)))
    rounds = rounds[:-1] or rounds
    start_up, seconds = (mean(run.seconds for run in each) for each in zip(*rounds, strict=True))
    megabytes = mean(usage.megabytes for _, usage in rounds)
    time = (whole.result().seconds - start_up) / (seconds - start_up)
    memory = whole.result().megabytes / megabytes
    what = f"{kind}: {size / (seconds - start_up):,.0f} requests/s, {megabytes:.0f} MB"
    checks.report(what, f"{time:.1f}, {memory:.2f}", "11, 1.3", time <= 11 and memory <= 1.3)


def main() -> int:
    pin_to_one_core()
    checks = Checks()
    print(f"Time and peak memory of wafsim convert at {FACTOR} times the size")
    for kind in sys.argv[1:] or [*text_traffic.KINDS, *CAPTURES]:
        with tempfile.TemporaryDirectory() as temporary:
            check(checks, kind, Path(temporary))
    return int(checks.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
