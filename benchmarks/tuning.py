"""Checks what `wafsim tune` writes for a recording, in real nginx and Apache on loopback.

    python benchmarks/tuning.py TRUTH CRS_ENTRY CASES

TRUTH is the labelled recording of the test data, and CASES are CRS's regression cases as a trace.
"""

import random
import string
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from common import Checks

from tests.firewalls import real_firewall
from tests.workflows.tuning.recorded_site import NEW_BENIGN, moved_attacks
from tests.workflows.tuning.support import form, request, tuned
from wafsim.model.exchange import Exchange
from wafsim.model.paths import split_uri
from wafsim.traffic import Source, Traffic

SERVERS = {"v3": "nginx with ModSecurity 3", "v2": "Apache with ModSecurity 2"}
TUNED_PATHS = (b"/blog/comment", b"/blog/api/posts", b"/login", b"/search", b"/contact")
PASSWORDS = 1000


def random_passwords() -> list[Exchange]:
    """As a password manager makes them."""
    draw, marks = random.Random(0), string.ascii_letters + string.digits + string.punctuation
    passwords = ("".join(draw.choices(marks, k=20)) for _ in range(PASSWORDS))
    return [request("/login", form(email="dee@mail.example", password=each)) for each in passwords]


def on_tuned_paths(cases: Sequence[Exchange]) -> list[Exchange]:
    """The cases whose path plays no part, and which use no field that was tuned."""
    tuned_fields = (b"text", b"html", b"password", b"next", b"q=", b"name", b"msg", b"note")
    moved = []
    for number, case in enumerate(cases):
        _, path, query = split_uri(case.uri)
        sent = (case.uri + case.body).lower()
        if path in (b"/", b"/get", b"/post") and not any(name in sent for name in tuned_fields):
            tail = b"" if query is None else b"?" + query
            moved.append(replace(case, uri=TUNED_PATHS[number % len(TUNED_PATHS)] + tail))
    return moved


def is_sendable(case: Exchange) -> bool:
    """A case about the framing of a request would make a server wait."""
    head = (case.method, case.uri, *(part for header in case.headers for part in header))
    is_plain = not any(mark in part for part in head for mark in (b"\r", b"\n", b"\0"))
    return is_plain and case.version == b"HTTP/1.1" and b" " not in case.method + case.uri


def check(
    checks: Checks,
    folder: Path,
    truth: Path,
    entry: Path,
    cases: list[Exchange],
    dialect: str,
    level: int,
) -> None:
    print(f"{SERVERS[dialect]}, level {level}")
    recorded = list(Traffic([Source(str(truth))]))
    passwords = random_passwords()
    honest = {
        "benign requests": [each for each in recorded if each.label == "benign"],
        "new benign values": NEW_BENIGN,
    }
    hostile = {
        "attacks": [each for each in recorded if each.label == "attack"],
        "moved attacks": list(moved_attacks()),
        "regression cases": cases,
        "regression cases on tuned paths": on_tuned_paths(cases),
    }
    setting = folder / "level.conf"
    setting.write_text(
        f'SecAction "id:1,phase:1,pass,nolog,setvar:tx.blocking_paranoia_level={level}"\n'
    )

    def blocked(passes: Callable[[Exchange], bool], group: Sequence[Exchange]) -> list[Exchange]:
        return [each for each in group if not passes(each)]

    with real_firewall(dialect, setting, entry) as passes:
        before = {name: blocked(passes, group) for name, group in (honest | hostile).items()}
        counts = [len(blocked(passes, passwords))]
    tuning = tuned(folder, entry, truth, dialect, level, engine="auto")
    checks.report("exclusions", str(len(tuning.result.exclusions)))
    with real_firewall(dialect, setting, *tuning.files) as passes:
        for name, group in honest.items():
            after = len(blocked(passes, group))
            found = f"{len(before[name])} -> {after} of {len(group)}"
            checks.report(f"{name} blocked", found, "none", after == 0)
        for name, group in hostile.items():
            after = len(blocked(passes, before[name]))
            found = f"{len(before[name])} -> {after} of {len(group)}"
            checks.report(f"{name} blocked", found, "all as before", after == len(before[name]))
        counts.append(len(blocked(passes, passwords)))
    tuning = tuned(folder, entry, truth, dialect, level, "auto", free_text=["ARGS:password"])
    with real_firewall(dialect, setting, *tuning.files) as passes:
        counts.append(len(blocked(passes, passwords)))
    checks.report(
        f"of {PASSWORDS} random passwords; with --free-text", "{} -> {}; {}".format(*counts)
    )


def main(truth: str, entry: str, cases: str) -> int:
    checks = Checks()
    sendable = list(filter(is_sendable, Traffic([Source(cases)])))
    for dialect in SERVERS:
        for level in (1, 2):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder).chmod(0o755)
                files = Path(truth), Path(entry).resolve()
                check(checks, Path(folder), *files, sendable, dialect, level)
    return int(checks.missed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 4 else __doc__)
