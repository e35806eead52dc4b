"""Forks the `wafsim` command from the workers' server, which has done most of its imports.

It is still a process of its own, with its environment, folder, pipes and exit status.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import forkserver

from tests.warm_workers import become, forking_workers, is_warm

_started_for_real = set()


def can_fork(arguments, environment, options):
    """Each command first starts for real, so that the order of its own imports is tested too."""
    name = tuple(arguments[:1])
    is_first = name not in _started_for_real
    _started_for_real.add(name)
    steers_python = any(variable.startswith("PYTHON") for variable in environment)
    return is_warm() and not is_first and not steers_python and set(options) <= {"cwd", "input"}


def run_forked(arguments, environment, cwd=None, input=""):
    """As `subprocess.run`, with text and captured output."""
    (stdin, feed), (out, stdout), (err, stderr) = (multiprocessing.Pipe(False) for _ in range(3))
    process = multiprocessing.get_context("forkserver").Process(
        target=_command, args=(arguments, environment, cwd, (stdin, stdout, stderr))
    )
    with stdin, stdout, stderr:
        process.start()
    with ThreadPoolExecutor(2) as pool:
        outputs = pool.map(_read, (out, err))
        _write(feed, input)
        process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, *outputs)


def _read(end):
    with end, open(end.fileno(), closefd=False) as stream:
        return stream.read()


def _write(end, content):
    try:
        with end, open(end.fileno(), "w", closefd=False) as stream:
            stream.write(content)
    except BrokenPipeError:
        pass


def _command(arguments, environment, cwd, streams):
    from wafsim.cli.main import main

    become(environment, streams)
    os.chdir(cwd or ".")
    sys.stdin, sys.stdout, sys.stderr = map(_standard_stream, range(3))
    sys.argv = ["wafsim", *arguments]
    # Or it would start a server of its own for its workers.
    forkserver._forkserver.ensure_running = lambda: None
    try:
        with forking_workers():
            main()
    finally:
        atexit._run_exitfuncs()


def _standard_stream(descriptor):
    return open(descriptor, "w" if descriptor else "r", closefd=False)
