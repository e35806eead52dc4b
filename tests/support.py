"""Runs wafsim as a user does."""

import json
import os
import subprocess
import sys

from tests.needs import PROJECT

COMMAND = [sys.executable, "-m", "wafsim"]
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "COLUMNS"} | {"PYTHONPATH": str(PROJECT)}
NO_LIBRARY = {"WAFSIM_LIBMODSECURITY": "no-such-library"}


def wafsim(*arguments, env=None, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=ENVIRONMENT | (env or {}),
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
