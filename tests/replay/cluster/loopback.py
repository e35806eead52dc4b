"""A real Dask scheduler with workers. Each of its ports is on 127.0.0.1.

Without a host, Dask would aim a socket at a public address to find its own, and would serve HTTP on
all interfaces.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import distributed
import psutil

from tests.support import ENVIRONMENT
from wafsim.replay.cluster.link import without_machine_id

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
_THRIFT = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
}
# In a mount namespace, with an empty file system over the folder.
_HIDING = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def _can_hide(folder):
    try:
        return subprocess.run([*_HIDING, folder, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


class Cluster:
    """If it `hides`, it sees nothing of what is in the folder `private`.

    With `forks`, its workers fork their engines, which is cheaper than starting them for real.
    """

    def __init__(self, folder, forks=False):
        self.forks = forks
        self.private, self._own = folder / "private", folder / "dask"
        for each in (self.private, self._own):
            each.mkdir()
        self.hides = _can_hide(self.private)
        launcher = [sys.executable, "-P", Path(__file__).with_name("launcher.py")]
        with (folder / "log").open("wb") as log:
            self._launcher = subprocess.Popen(
                [*_HIDING, self.private, *launcher] if self.hides else launcher,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._own,
                env=ENVIRONMENT | _THRIFT | {"DASK_TEMPORARY_DIRECTORY": str(self._own)},
                text=True,
            )
        self.address, _ = self.add_scheduler()
        with without_machine_id():
            self.client = distributed.Client(self.address, set_as_default=False)
        self.workers = {}

    def add_scheduler(self):
        """Its address and process id. It cannot import wafsim."""
        file = self._own / f"scheduler-{time.monotonic_ns()}.json"
        pid = self._fork(
            "scheduler", ["--port", "0", "--scheduler-file", str(file)], {}, ["wafsim"]
        )
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        return json.loads(file.read_text())["address"], pid

    def fork_worker(self, scheduler, environment=None, without=(), threads=1):
        arguments = [scheduler, "--no-nanny", "--nthreads", str(threads)]
        return self._fork("worker", arguments, environment or {}, without)

    def add_worker(self, **options):
        pid = self.fork_worker(self.address, **options)
        (address,) = wait_until(lambda: self.client.nthreads().keys() - self.workers.keys())
        self.workers[address] = pid
        return address

    def fill(self, count):
        while len(self.workers) < count:
            self.add_worker()

    def kill(self, address):
        os.kill(self.workers.pop(address), signal.SIGKILL)
        wait_until(lambda: address not in self.client.nthreads())

    def engines(self):
        """The ids of the engines' processes, by worker."""
        children = {each: psutil.Process(pid).children() for each, pid in self.workers.items()}
        return {each: [child.pid for child in its] for each, its in children.items() if its}

    def close(self):
        self.client.close()
        self._launcher.communicate()

    def _fork(self, command, arguments, environment, without):
        order = {"command": command, "arguments": arguments + LOOPBACK}
        order |= {"environment": environment, "without": without, "forks": self.forks}
        print(json.dumps(order), file=self._launcher.stdin, flush=True)
        return int(self._launcher.stdout.readline())
