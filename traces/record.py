"""Record the demo site's visitors with tcpdump, on Linux's loopback interface."""

import argparse
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from demo_site import Shop
from visitors import visit_all


class RecordingError(Exception):
    """No complete capture was made. The message says why."""


@contextmanager
def running_site() -> Iterator[int]:
    """Serve the shop and yield its port."""
    with Shop() as shop:
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        try:
            yield shop.server_port
        finally:
            shop.shutdown()


def wait_until_listening(messages: IO[str]) -> None:
    seen = []
    for line in messages:
        if "listening on" in line:
            return
        seen.append(line)
    raise RecordingError(
        f"tcpdump did not start:\n{''.join(seen)}"
        "Capturing needs Linux, and root or the CAP_NET_RAW capability."
    )


@contextmanager
def capturing(port: int, capture: IO[bytes]) -> Iterator[None]:
    """Write the packets of one loopback port to `capture` while the block runs."""
    tcpdump = shutil.which("tcpdump")
    if tcpdump is None:
        raise RecordingError("tcpdump is not on PATH. Install it (Debian: apt install tcpdump).")
    # tcpdump drops root before it opens its output, so it gets an open file, not a path.
    command = [tcpdump, "-i", "lo", "-n", "-w", "-", f"host 127.0.0.1 and tcp port {port}"]
    with subprocess.Popen(command, stdout=capture, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        try:
            wait_until_listening(process.stderr)
            yield
            # The kernel holds packets back for up to a second before tcpdump sees them.
            time.sleep(2)
        finally:
            process.send_signal(signal.SIGINT)
        summary = process.stderr.read()
    if process.returncode or re.search(r"^[1-9]\d* packets? dropped", summary, re.MULTILINE):
        raise RecordingError(f"the capture is incomplete:\n{summary.strip()}")


def record() -> bytes:
    with tempfile.TemporaryFile() as capture:
        with running_site() as port, capturing(port, capture):
            visit_all(port)
        capture.seek(0)
        return capture.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(__file__).with_name("demo-site.pcap"),
        help="the file to write (default: demo-site.pcap beside this script)",
    )
    out = parser.parse_args().out
    try:
        size = out.write_bytes(record())
    except (RecordingError, OSError) as error:
        sys.exit(f"record.py: {error}")
    print(f"Wrote {size:,} bytes to {out}")


if __name__ == "__main__":
    main()
