"""Is converting a capture as fast as tshark's listing of its requests?

Usage: python benchmarks/captures.py [KIND or CAPTURE]... Exits 1 if wafsim takes longer on any.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from capture_traffic import KINDS, write_capture
from common import Checks, pin_to_one_core

from wafsim.workflows.bundled import DEMO_CAPTURE

ROUNDS = 5
ALSO_AS_PCAPNG = ("keep-alive", "short-connections", "large-bodies", "small-mss")


def at_once(folder: Path, *commands: list[str]) -> list[tuple[float, bytes]]:
    """The CPU seconds and output of each. They share a core, and so meet the same noise."""
    outputs = [folder / f"output-{number}" for number in range(len(commands))]
    children = []
    for command, output in zip(commands, outputs, strict=True):
        with output.open("wb") as file:
            children.append(subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL))
    results = []
    for child, output in zip(children, outputs, strict=True):
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            sys.exit(f"This failed: {child.args}")
        results.append((usage.ru_utime + usage.ru_stime, output.read_bytes()))
    return results


def compare(
    checks: Checks, name: str, capture: Path, folder: Path, keylog: Path | None = None
) -> None:
    ours = [sys.executable, "-m", "wafsim", "convert", str(capture), "--format", "json"]
    ours += ["--out", str(folder / "trace.jsonl")]
    wanted = "http2.headers.method" if "http2" in name else "http.request"
    theirs = ["tshark", "-r", str(capture), "-Y", wanted]
    if keylog:
        ours += ["--keylog", str(keylog)]
        theirs += ["-o", f"tls.keylog_file:{keylog}"]
    rounds = [at_once(folder, ours, theirs) for _ in range(ROUNDS)]
    (our_time, summary), (their_time, listing) = sorted(
        rounds, key=lambda each: each[0][0] / each[1][0]
    )[ROUNDS // 2]
    requests, listed = json.loads(summary)["requests"], listing.count(b"\n")
    what = f"{name}, {requests:,} requests, {capture.stat().st_size / 1e6:.1f} MB"
    found = f"{our_time:.2f} s / {their_time:.2f} s = {our_time / their_time:.2f}"
    checks.report(what, found, "at most 1", our_time <= their_time)
    if name.split()[0] in KINDS and requests != listed:
        checks.report("requests that tshark lists", f"{listed:,}", "the same", is_met=False)


def main() -> int:
    pin_to_one_core()
    checks = Checks()
    print("CPU time of wafsim / tshark")
    for name in sys.argv[1:] or [str(DEMO_CAPTURE), *KINDS]:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            if name not in KINDS:
                compare(checks, os.path.basename(name), Path(name), folder)
                continue
            for suffix in ("pcap", "pcapng") if name in ALSO_AS_PCAPNG else ("pcap",):
                capture = folder / f"capture.{suffix}"
                keylog = write_capture(capture, KINDS[name].requests, name, pcapng=suffix != "pcap")
                compare(checks, f"{name} {suffix}", capture, folder, keylog)
    return int(checks.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
