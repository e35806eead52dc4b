"""Has subjects examined in a worker, and ends one that takes too long."""

import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace

from wafsim.replay.spawning import spawn
from wafsim.seclang.ruleset import RuleSet
from wafsim.workflows.slow_rules.examination import Outcome
from wafsim.workflows.slow_rules.measurement import Interim
from wafsim.workflows.slow_rules.subject import Subject

_WORKER = "wafsim.workflows.slow_rules.worker"


class Bench:
    """For one thread, though any may `interrupt` it."""

    def __init__(self, ruleset: RuleSet) -> None:
        file = ruleset.settings.unicode_map
        data = {file: ruleset.data[file]} if file in ruleset.data else {}
        self._settings = replace(ruleset, statements=(), data=data)
        self._process: subprocess.Popen[bytes] | None = None

    def examine(self, subject: Subject, seconds: float) -> Outcome:
        """What was found by then counts."""
        messages = [subject] if self._process else [self._settings, subject]
        process = self._process = self._process or spawn(_WORKER, folder=tempfile.gettempdir())
        assert process.stdin is not None
        assert process.stdout is not None
        is_late = threading.Event()

        def end() -> None:
            is_late.set()
            process.kill()

        reply: Interim | Outcome = Interim()
        watchdog = threading.Timer(seconds, end)
        watchdog.start()
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            process.stdin.write(b"".join(map(pickle.dumps, messages)))
            process.stdin.flush()
            while isinstance(reply, Interim):
                reply = pickle.load(process.stdout)
        watchdog.cancel()
        watchdog.join()
        if is_late.is_set() or isinstance(reply, Interim):
            self.close()
        if isinstance(reply, Outcome):
            return reply
        if reply.measurement and (not reply.presumes or _used_up_its_time(process)):
            return Outcome(reply.measurement)
        why = f"was stopped after {seconds:.0f} s" if is_late.is_set() else "failed"
        return Outcome(gap=f"timing it {why}")

    def interrupt(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _used_up_its_time(process: subprocess.Popen[bytes]) -> bool:
    return sys.platform != "win32" and process.returncode == -signal.SIGVTALRM
