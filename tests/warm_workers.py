"""Forks the workers of in-process tests from a server that has imported the engines.

Importing is most of what a small replay costs. Each worker is still a new process, with the test's
environment and no rule engine's library loaded.
"""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from multiprocessing import forkserver
from types import SimpleNamespace
from unittest.mock import patch

from wafsim.replay import spawning, worker

_WORKER = worker.__name__
# multiprocessing runs the `pytest` script's imports again in each process.
_PRELOADED = [
    __name__,
    "pytest",
    "wafsim.engines.auto",
    "wafsim.engines.native.fast.engine",
    "tests.warm_commands",
    "wafsim.cli.main",
    "wafsim.workflows.replaying",
    "wafsim.terminal.tables",
    "wafsim.traffic.formats.pcap",
    "wafsim.traffic.audit.formats",
    "wafsim.engines.lua.nginx.engine",
    "wafsim.engines.openapi.engine",
]


def collect_rarely():
    """Modules and loaded rules are many objects, and none of them is garbage."""
    gc.freeze()
    gc.set_threshold(50_000)


@contextmanager
def warm_workers():
    if sys.platform != "linux":
        yield
        return
    forkserver.set_forkserver_preload(_PRELOADED)
    # Now, before a test changes the directory or the environment. It ignores `sys.path`.
    with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        forkserver.ensure_running()
    with forking_workers():
        yield
    # multiprocessing would wait for ever for a worker that a failed test left behind.
    for child in multiprocessing.active_children():
        child.kill()


def forking_workers():
    stand_in = SimpleNamespace(**vars(subprocess) | {"Popen": _start})
    return patch.object(spawning, "subprocess", stand_in)


def is_warm():
    return spawning.subprocess is not subprocess


def _start(command, **options):
    return (_Forked if _WORKER in command else subprocess.Popen)(command, **options)


class _Forked:
    """As much of `Popen` as `WorkerProcess` uses."""

    def __init__(self, command, *, env, **_):
        arguments = list(map(str, command[command.index(_WORKER) + 1 :]))
        (requests, stdin), (stdout, replies) = (multiprocessing.Pipe(False) for _ in range(2))
        self._process = multiprocessing.get_context("forkserver").Process(
            target=_work, args=(arguments, dict(env), requests, replies)
        )
        with requests, replies, stdin, stdout:
            self._process.start()
            self.stdin = os.fdopen(os.dup(stdin.fileno()), "wb")
            self.stdout = os.fdopen(os.dup(stdout.fileno()), "rb")
        self.pid, self.kill = self._process.pid, self._process.kill

    def wait(self):
        self._process.join()
        return self._process.exitcode


def _work(arguments, environment, requests, replies):
    become(environment, (requests, replies))
    worker.main(*arguments)


def become(environment, streams):
    """Gives a forked process what it would have been started with."""
    collect_rarely()
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    for descriptor, end in enumerate(streams):
        with end:
            os.dup2(end.fileno(), descriptor)
