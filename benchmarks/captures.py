"""Is converting a capture as fast as tshark's listing of its requests?

Usage: python benchmarks/captures.py [KIND or CAPTURE]... Exits 1 if wafsim takes longer on any.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from capture_traffic import KINDS, write_capture
from common import Checks, pin_to_one_core

from wafsim.workflows.bundled import DEMO_CAPTURE

ROUNDS = 3
ALSO_AS_PCAPNG = ("keep-alive", "short-connections", "large-bodies", "small-mss")


def timed(command: list[str]) -> tuple[float, bytes]:
    """Its CPU seconds and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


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
    rounds = [(timed(ours), timed(theirs)) for _ in range(ROUNDS)]
    (our_time, summary), (their_time, listing) = (min(each) for each in zip(*rounds, strict=True))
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
