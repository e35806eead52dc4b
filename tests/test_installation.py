"""Installed as users install it, away from the checkout, the demo runs."""

import json
import os
import subprocess
import sys

from tests import needs


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_from_a_wheel_and_from_git(tmp_path):
    needs.program("git", "git")
    # By way of the source distribution, so that it is tested too.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, needs.PROJECT)
    run(sys.executable, "-m", "venv", tmp_path / "env")
    scripts = tmp_path / "env/bin"
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    environment["WAFSIM_LIBMODSECURITY"] = "no-such-library"
    away = {"cwd": tmp_path, "env": environment}
    for source in (next(tmp_path.glob("*.whl")), f"git+{needs.PROJECT.as_uri()}"):
        run(scripts / "pip", "install", "-c", needs.PROJECT / "requirements.lock", source, **away)
        summary = json.loads(run(scripts / "wafsim", "demo", "--format", "json", **away))
        assert summary["blocked"] > 0
        assert all(each["path"].startswith(str(tmp_path)) for each in summary["inputs"])
        run(scripts / "pip", "uninstall", "--yes", "wafsim", **away)
