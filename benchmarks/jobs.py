"""Does a replay use all cores, give one result on any number of them, and scale with its input?

Runs the command on generated log lines, on Linux. Times are less that for a log of one line. The
machine's speed drifts, so a ratio is of runs that are made in turn, or at the same time.
"""

import argparse
import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mean, median
from threading import get_ident

from common import Checks
from log_lines import log_lines

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.replay.cluster.loopback import Cluster

LEAST_SPEED_UP = 1.7
MOST_MEGABYTES = 500
MOST_TIMES_FOR_TEN = 11
UNTIMED = ("--no-cost",)
TIMED = ("--budget", "all")
POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Replayed:
    """`result` is the verdicts' digest and the counts. `megabytes` has the parent's peak first."""

    seconds: float
    processor_seconds: float
    result: tuple[object, ...]
    megabytes: list[float]
    was_killed: bool


def has_ended(pid: int) -> bool:
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def children(pid: int) -> list[int]:
    found: list[int] = []
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            found += map(int, (thread / "children").read_text().split())
    return found


def peak_megabytes(pid: int) -> float:
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return 0.0


def share_read(pid: int, file: Path) -> float:
    with suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            if link.readlink() == file.resolve():
                position = Path(f"/proc/{pid}/fdinfo/{link.name}").read_text().split()[1]
                return int(position) / file.stat().st_size
    return 0.0


class Bench:
    def __init__(self, rules: str, folder: Path, rounds: int) -> None:
        self._rules, self._folder, self.rounds = rules, folder, rounds

    def log(self, lines: int) -> Path:
        if not (path := self._folder / f"{lines}.log").exists():
            with path.open("wb") as file:
                file.writelines(islice(log_lines(), lines))
        return path

    def replay(
        self,
        lines: int,
        options: Sequence[str],
        watches: bool = False,
        victims: Callable[[int], list[int]] | None = None,
    ) -> Replayed:
        """When half of the log has been read, one of the command's `victims` is killed."""
        verdicts, summary = (self._folder / f"{name}-{get_ident()}" for name in ("v", "summary"))
        command = [sys.executable, "-m", "wafsim", "replay", str(self.log(lines)), *options]
        command += ["--rules", self._rules, "--format", "json", "--verdicts", str(verdicts)]
        peaks: dict[int, float] = {}
        began, was_killed = time.perf_counter(), False
        with (
            summary.open("w") as out,
            subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE) as process,
        ):
            while (watches or victims) and not has_ended(process.pid):
                for pid in (process.pid, *children(process.pid)):
                    peaks[pid] = max(peaks.get(pid, 0), peak_megabytes(pid))
                is_due = not was_killed and share_read(process.pid, self.log(lines)) >= 0.5
                if victims and is_due and (found := victims(process.pid)):
                    os.kill(found[0], signal.SIGKILL)
                    was_killed = True
                time.sleep(POLL_SECONDS)
            assert process.stderr is not None
            complaints = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            sys.exit(complaints.decode())
        result = hashlib.sha256(verdicts.read_bytes()).hexdigest(), counts(summary)
        used = usage.ru_utime + usage.ru_stime
        return Replayed(seconds, used, result, list(peaks.values()), was_killed)

    def seconds(self, lines: int, options: Sequence[str]) -> float:
        """Start-up aside."""
        return self.replay(lines, options).seconds - self.replay(1, options).seconds


def counts(summary: Path) -> object:
    found = json.loads(summary.read_text())
    rules = {r["id"]: (r["matches"], r["evaluations"], r.get("work")) for r in found["rules"]}
    return [found[key] for key in ("requests", "skipped", "matched", "blocked")], rules


def jobs(number: int, options: Sequence[str]) -> tuple[str, ...]:
    return *options, "--jobs", str(number)


def check_speed_up(bench: Bench, checks: Checks, lines: int, options: Sequence[str]) -> None:
    rounds = [
        [bench.seconds(lines, jobs(number, options)) for number in (1, 2)]
        for _ in range(bench.rounds)
    ]
    checks.report("one worker, a line", f"{median(one for one, _ in rounds) / lines * 1e6:,.1f} µs")
    ratios = sorted(one / two for one, two in rounds)
    found = f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    is_met = median(ratios) >= LEAST_SPEED_UP
    checks.report("two workers against one: median", found, f"{LEAST_SPEED_UP}", is_met)


def replays_on_dask(
    bench: Bench, lines: int, options: Sequence[str]
) -> list[tuple[str, Replayed, bool]]:
    """On a scheduler with two workers, all on loopback."""
    with tempfile.TemporaryDirectory() as folder, closing(Cluster(Path(folder))) as cluster:
        cluster.fill(2)
        options = *options, "--scheduler", cluster.address
        whole = bench.replay(lines, options)

        def busy_workers(_: int) -> list[int]:
            return [cluster.workers[address] for address in cluster.engines()]

        disturbed = bench.replay(lines, options, victims=busy_workers)
    return [
        ("two Dask workers", whole, True),
        ("two Dask workers, one killed half way", disturbed, disturbed.was_killed),
    ]


def check_equality(bench: Bench, checks: Checks, lines: int, options: Sequence[str]) -> None:
    one, two = (bench.replay(lines, jobs(number, options)) for number in (1, 2))
    disturbed = bench.replay(lines, jobs(2, options), victims=children)
    for what, other, happened in (
        ("two workers", two, True),
        ("two workers, one killed half way", disturbed, disturbed.was_killed),
        *replays_on_dask(bench, lines, options),
    ):
        found = ("equal" if other.result == one.result else "differ") if happened else "too short"
        checks.report(what, found, "as one worker's", found == "equal")


def check_scale(bench: Bench, checks: Checks, lines: int) -> None:
    """By processor time, while the large log and small ones are replayed side by side."""
    for each in (lines, lines // 10):
        bench.log(each)
    rounds = []
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(bench.replay, lines, UNTIMED, watches=True)
        while not (rounds and large.done()):
            rounds.append([bench.replay(n, UNTIMED).processor_seconds for n in (1, lines // 10)])
    main, *workers = large.result().megabytes
    for what, peak in (("main process", main), ("worker", max(workers))):
        checks.report(what, f"{peak:.0f} MB", f"{MOST_MEGABYTES}", peak < MOST_MEGABYTES)
    start_up, small = map(mean, zip(*(rounds[:-1] or rounds), strict=True))
    whole, most = large.result().processor_seconds - start_up, MOST_TIMES_FOR_TEN
    checks.report("seconds", f"{whole:.0f}")
    ratio = whole / (small - start_up)
    checks.report("against a tenth of the lines", f"{ratio:.1f} times", f"{most}", ratio <= most)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", help="such as CRS 4 at level 1")
    parser.add_argument("--only", choices=("speed", "equality", "scale"))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual numbers of lines")
    arguments, checks = parser.parse_args(), Checks()
    untimed, timed, most = (round(n * arguments.scale) for n in (150_000, 5_000, 1_000_000))
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.rules, Path(folder), arguments.rounds)
        bench.replay(1, UNTIMED)  # Compiles the rules.
        for name, lines, options in (("Verdicts", untimed, UNTIMED), ("Costs", timed, TIMED)):
            for part, check in (("speed", check_speed_up), ("equality", check_equality)):
                if arguments.only in (None, part):
                    print(f"{name} of {lines:,} lines: {part}")
                    check(bench, checks, lines, options)
        if arguments.only in (None, "scale"):
            print(f"Verdicts of {most:,} lines: memory and time")
            check_scale(bench, checks, most)
    return 1 if checks.missed else 0


if __name__ == "__main__":
    sys.exit(main())
