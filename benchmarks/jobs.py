"""Does a replay use all cores, give one result on any number of them, and scale with its input?

Runs the command on generated log lines, on Linux. The contenders of a comparison take turns, and
each counts with its fastest turn, less that for a log of one line.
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
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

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
    result: tuple[object, ...]
    megabytes: list[float]
    was_killed: bool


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
        self._rules, self._folder, self._rounds = rules, folder, rounds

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
        verdicts, summary = self._folder / "verdicts", self._folder / "summary"
        command = [sys.executable, "-m", "wafsim", "replay", str(self.log(lines)), *options]
        command += ["--rules", self._rules, "--format", "json", "--verdicts", str(verdicts)]
        peaks: dict[int, float] = {}
        began, was_killed = time.perf_counter(), False
        with (
            summary.open("w") as out,
            subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE) as process,
        ):
            while (watches or victims) and process.poll() is None:
                for pid in (process.pid, *children(process.pid)):
                    peaks[pid] = max(peaks.get(pid, 0), peak_megabytes(pid))
                is_due = not was_killed and share_read(process.pid, self.log(lines)) >= 0.5
                if victims and is_due and (found := victims(process.pid)):
                    os.kill(found[0], signal.SIGKILL)
                    was_killed = True
                time.sleep(POLL_SECONDS)
            complaints = process.communicate()[1]
        seconds = time.perf_counter() - began
        if process.returncode:
            sys.exit(complaints.decode())
        result = hashlib.sha256(verdicts.read_bytes()).hexdigest(), counts(summary)
        return Replayed(seconds, result, list(peaks.values()), was_killed)

    def seconds(self, *contenders: tuple[int, Sequence[str]]) -> list[float]:
        """Start-up aside."""
        turns = [
            [[self.replay(n, options).seconds for n in (lines, 1)] for lines, options in contenders]
            for _ in range(self._rounds)
        ]
        fastest = [list(map(min, zip(*own, strict=True))) for own in zip(*turns, strict=True)]
        return [whole - start_up for whole, start_up in fastest]


def counts(summary: Path) -> object:
    found = json.loads(summary.read_text())
    rules = {r["id"]: (r["matches"], r["evaluations"], r.get("work")) for r in found["rules"]}
    return [found[key] for key in ("requests", "skipped", "matched", "blocked")], rules


def jobs(number: int, options: Sequence[str]) -> tuple[str, ...]:
    return *options, "--jobs", str(number)


def check_speed_up(bench: Bench, checks: Checks, lines: int, options: Sequence[str]) -> None:
    one, two = bench.seconds((lines, jobs(1, options)), (lines, jobs(2, options)))
    checks.report("one worker, a line", f"{one / lines * 1e6:,.1f} µs")
    is_met = one / two >= LEAST_SPEED_UP
    checks.report("two workers against one", f"{one / two:.2f} times", f"{LEAST_SPEED_UP}", is_met)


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
    for number in (1, 2):
        main, *workers = bench.replay(lines, jobs(number, UNTIMED), watches=True).megabytes
        for what, peak in (("main process", main), ("largest worker", max(workers))):
            is_met = peak < MOST_MEGABYTES
            checks.report(f"--jobs {number}: {what}", f"{peak:.0f} MB", f"{MOST_MEGABYTES}", is_met)
    small, large = bench.seconds((lines // 10, UNTIMED), (lines, UNTIMED))
    ratio, most = large / small, MOST_TIMES_FOR_TEN
    checks.report("against a tenth of the lines", f"{ratio:.1f} times", f"{most}", ratio <= most)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", help="such as CRS 4 at level 1")
    parser.add_argument("--only", choices=("speed", "equality", "scale"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="times the usual numbers of lines")
    arguments, checks = parser.parse_args(), Checks()
    untimed, timed, most = (round(n * arguments.scale) for n in (200_000, 8_000, 1_000_000))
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
