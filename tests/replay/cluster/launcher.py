"""Forks Dask's own commands from a process that has imported them, which is most of their start.

Each line of standard input is a JSON object, and is answered with a process id. All end with it.
"""

import json
import os
import signal
import sys

from distributed.cli import dask_scheduler, dask_worker

COMMANDS = {"scheduler": dask_scheduler.main, "worker": dask_worker.main}


def become(command, arguments, environment, without):
    os.environ.update(environment)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    sys.modules.update(dict.fromkeys(without))
    os.dup2(2, 1)
    try:
        COMMANDS[command](arguments)
    finally:
        os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    os.setpgid(0, 0)
    for line in sys.stdin:
        print(os.fork() or become(**json.loads(line)), flush=True)
    os.killpg(0, signal.SIGKILL)
