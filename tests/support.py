"""Runs wafsim as a user does."""

import json
import os
import subprocess
import sys

from tests.needs import PROJECT
from tests.warm_commands import can_fork, run_forked

COMMAND = [sys.executable, "-m", "wafsim"]
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "COLUMNS"} | {"PYTHONPATH": str(PROJECT)}
NO_LIBRARY = {"WAFSIM_LIBMODSECURITY": "no-such-library"}


def wafsim(*arguments, env=None, is_fresh=False, **options):
    """One that `is_fresh` has an interpreter of its own, and so its own seed for hashes."""
    arguments, env = list(map(str, arguments)), env or {}
    if not is_fresh and can_fork(arguments, env, options):
        return run_forked(arguments, ENVIRONMENT | env, **options)
    return subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        env=ENVIRONMENT | env,
        check=False,
        **options,
    )


def summary_of(*arguments, **options):
    done = wafsim(*arguments, "--format", "json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def no_compiler(tmp_path):
    """The environment of a machine on which the probe was never built, and cannot be."""
    return {"CC": "no-such-compiler", "XDG_CACHE_HOME": str(tmp_path / "empty-cache")}


def write_trace(path, *requests):
    """Each request is a URI, or the fields that differ from `GET /`."""
    rows = [{"uri": each} if isinstance(each, str) else each for each in requests]
    path.write_text("".join(json.dumps({"method": "GET", "uri": "/"} | row) + "\n" for row in rows))
    return path


def write_rules(path, text):
    path.write_text(text)
    return path
