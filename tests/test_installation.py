"""Installed as users install it, away from the checkout, the demo runs."""

import json
import os
import subprocess
import sys

from tests import needs
from tests.support import no_compiler


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_from_a_wheel_and_from_git(tmp_path):
    needs.program("git", "git")
    needs.probe()
    # By way of the source distribution, so that it is tested too.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, needs.PROJECT)
    # A pip of its own would take longer to install than wafsim.
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    scripts = tmp_path / "env/bin"
    pip = (sys.executable, "-m", "pip", "--python", scripts / "python")
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    environment |= no_compiler(tmp_path)
    away = {"cwd": tmp_path, "env": environment}

    def install_and_demo(source, basis):
        pins = ("-c", needs.PROJECT / "requirements.lock")
        run(*pip, "install", "--no-compile", *pins, source, **away)
        summary = json.loads(run(scripts / "wafsim", "demo", "--format", "json", **away))
        assert (summary["engine"]["name"], summary["cost"]["basis"]) == ("modsecurity", basis)
        assert summary["blocked"] > 0
        assert summary["rules"][0]["total_ns"] > 0
        assert all(each["path"].startswith(str(tmp_path)) for each in summary["inputs"])

    # The wheel was built with a compiler, and brings its probe. The clone is built without one.
    install_and_demo(next(tmp_path.glob("*.whl")), "measured")
    others = ("--engine=luajit", "--engine=openapi", "--no-cost", "--format=json")
    summary = json.loads(run(scripts / "wafsim", "demo", *others, **away))
    assert all(each["blocked"] for each in summary["comparison"]["engines"])
    run(scripts / "wafsim", "demo", "--no-cost", "--out", "demo.wafsim", **away)
    assert "<script>" in run(scripts / "wafsim", "report", "demo.wafsim", **away)
    assert list(tmp_path.glob("env/lib/*/site-packages/wafsim/tui/app.tcss"))
    run(*pip, "uninstall", "--yes", "wafsim", **away)
    install_and_demo(f"git+{needs.PROJECT.as_uri()}", "modeled")
