"""Replays in the test's own process, with tasks that still go through pickle."""

import pickle
from contextlib import closing
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

from wafsim.engines.protocol import Heartbeat
from wafsim.model.errors import WafsimError
from wafsim.replay import batching, driver
from wafsim.replay.scoring import host_here


class InlineCrew:
    """No task is done before it is waited for, so as many as may be are out at a time."""

    notes = warnings = paces = ()
    host = host_here()

    def __init__(self, spec, size):
        first = spec.open()
        others = [spec.open() if first.loaded.engine.keeps_state else first for _ in range(1, size)]
        self.size, self.engines, self.tasks = size, [first, *others], []

    def wait_until_open(self):
        return self.engines[0].loaded

    def submit(self, task, lane=None):
        self.tasks.append((task, lane))
        engine = self.engines[lane or 0]
        answer = pickle.loads(pickle.dumps(task)).perform(
            engine.loaded, lambda batch: engine.run(batch, False, Heartbeat())
        )
        packed = pickle.dumps(answer)
        return SimpleNamespace(done=lambda: False, result=lambda: pickle.loads(packed))

    def close(self):
        pass


@dataclass
class Unsplit:
    """Traffic that the driver cannot cut."""

    traffic: object

    def __getattr__(self, name):
        return getattr(self.traffic, name)

    def __iter__(self):
        return iter(self.traffic)


def contents(run):
    """All of a run but when and how it was made."""
    tables = [name for (name,) in run.query("SELECT name FROM sqlite_master WHERE type = 'table'")]
    rows = {name: list(run.query(f"SELECT * FROM {name} ORDER BY rowid")) for name in tables}
    return rows | {"facts": (run.facts.recordings, run.facts.absent_parts)}


def replayed(traffic, crew, task_bytes):
    """The run's contents, or the message of the error that ended it."""
    with (
        patch.object(driver, "_crew", lambda *_, **__: crew),
        patch.multiple(batching, _FIRST_BYTES=task_bytes, _MOST_BYTES=task_bytes),
    ):
        try:
            with closing(driver.replay(traffic, None, driver.ReplayOptions(False))) as run:
                return contents(run)
        except WafsimError as error:
            return str(error)
