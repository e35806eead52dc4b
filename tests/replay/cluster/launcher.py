"""Forks Dask's own commands from a process that has imported them, which is most of their start.

Each line of standard input is a JSON object, and is answered with a process id. All end with it.
"""

import gc
import importlib
import json
import os
import signal
import sys
import tempfile

from distributed.cli import dask_scheduler, dask_worker

from wafsim.replay import process, worker

COMMANDS = {"scheduler": dask_scheduler.main, "worker": dask_worker.main}
PRELOADED = (
    "engines.lua.nginx.engine",
    "engines.modsecurity.engine",
    "engines.native.engine",
    "engines.openapi.engine",
    "replay.cluster.crew",
    "replay.transcribing",
)


class ForkedEngine:
    """Stands in for `spawn`, and spares the engine its imports."""

    def __init__(self, _module, *arguments, folder):
        (requests, stdin), (stdout, replies) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                gc.freeze()
                os.dup2(requests, 0)
                os.dup2(replies, 1)
                os.closerange(3, os.sysconf("SC_OPEN_MAX"))
                tempfile.tempdir = folder
                worker.main(*arguments)
            finally:
                os._exit(0)
        os.close(requests)
        os.close(replies)
        self.stdin, self.stdout = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb")
        self._status = None

    def kill(self):
        if self._status is None:
            os.kill(self.pid, signal.SIGKILL)

    def wait(self):
        if self._status is None:
            self._status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self._status


def become(command, arguments, environment, without, forks):
    os.environ.update(environment)
    for name in [name for name in sys.modules if name.startswith(tuple(without))]:
        del sys.modules[name]
    sys.modules.update(dict.fromkeys(without))
    if forks:
        process.spawn = ForkedEngine
    os.dup2(2, 1)
    try:
        COMMANDS[command](arguments)
    finally:
        os._exit(0)


if __name__ == "__main__":
    for module in PRELOADED:
        importlib.import_module(f"wafsim.{module}")
    gc.freeze()
    os.setpgid(0, 0)
    for line in sys.stdin:
        print(os.fork() or become(**json.loads(line)), flush=True)
    os.killpg(0, signal.SIGKILL)
