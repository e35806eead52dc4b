"""The shell of the GitHub Action and of the project's own gate, really run."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tests import needs
from tests.repositories import commit, git, write_files
from tests.support import ENVIRONMENT, write_trace

ACTION = yaml.safe_load((needs.PROJECT / ".github/actions/gate/action.yml").read_text())
STEPS = {step.get("id", step.get("name")): step for step in ACTION["runs"]["steps"]}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def run_step(name, folder, temporary, **given):
    """As the runner does. Returns the finished process and the step's outputs."""
    outputs = temporary / f"{name}.outputs"
    outputs.write_text("")
    runner = {"GITHUB_OUTPUT": outputs, "GITHUB_STEP_SUMMARY": temporary / "summary"}
    assert given.keys() <= STEPS[name]["env"].keys()
    variables = dict.fromkeys(STEPS[name]["env"], "") | given | runner | {"RUNNER_TEMP": temporary}
    done = subprocess.run(
        [needs.program("bash", "bash"), "-eo", "pipefail", "-c", STEPS[name]["run"]],
        cwd=folder,
        env=ENVIRONMENT | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    return done, dict(line.split("=", 1) for line in outputs.read_text().splitlines())


def test_no_input_is_pasted_into_a_script():
    assert not [name for name, step in STEPS.items() if "${{" in step.get("run", "")]


def test_the_action_fetches_its_baseline_and_reports_a_failure(tmp_path):
    rules, origin, clone = "my $(touch x).conf", tmp_path / "origin", tmp_path / "clone"
    base = commit(origin, {rules: 'SecRule ARGS "@rx attack" "id:1,deny"'})
    head = commit(origin, {rules: '\nSecRule ARGS "@rx a" "id:1,deny"'})
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), clone)
    write_trace(clone / "-t.jsonl", {"uri": "/?q=a", "label": "benign"})
    assert run_step("base", clone, tmp_path, COMMIT="0" * 40)[1] == {"baseline": f"git:{head}"}
    baseline = run_step("base", clone, tmp_path, COMMIT=base)[1]["baseline"]
    done, outputs = run_step(
        "gate",
        clone,
        tmp_path,
        WAFSIM=script(tmp_path / "wafsim", f'exec "{sys.executable}" -m wafsim "$@"'),
        TRAFFIC="-t.jsonl\n",
        RULES=rules,
        BASELINE=baseline,
        MAX_COST_INCREASE="100000",
        ARGUMENTS="--time-limit\n0",
    )
    assert done.returncode == 1, done.stdout
    assert "The gate FAILED" in done.stdout
    assert "| New false positives | **failed** |" in (tmp_path / "summary").read_text()
    with open(outputs["sarif"]) as file:
        (finding,) = json.load(file)["runs"][0]["results"]
    assert finding["locations"][0]["physicalLocation"]["region"] == {"startLine": 2}
    assert not (clone / "x").exists()


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    shutil.copytree(needs.PROJECT / ".ci", folder / ".ci")
    write_files(folder, {f"rules/{name}/r": "1" for name in ("seclang", "lua/nginx", "openapi")})
    return folder


def own_gate(folder, status=0):
    """The baseline that the script chooses for the SecLang rules, and all that it prints."""
    python = script(folder.parent / "python", f'echo "$7"; exit {status}')
    variables = ENVIRONMENT | {"PYTHON": python, "WAFSIM_BASE": ""}
    done = subprocess.run(
        ["sh", folder / ".ci/gate"], env=variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == status, done.stderr
    return done.stdout.split("\n\n")[0].splitlines()[-1], done.stdout


def test_the_projects_gate_goes_back_to_the_last_other_rules(project):
    first = commit(project, {})
    assert own_gate(project, status=1)[0] == f"git:{first}"
    second = commit(project, {"rules/seclang/r": "2"})
    head = commit(project, {"README": ""})
    assert own_gate(project)[0] == f"git:{first}"
    git(project, "switch", "-qc", "branch")
    for text in "34":
        commit(project, {"rules/seclang/r": text})
    assert own_gate(project)[0] == f"git:{head}"
    git(project, "switch", "-q", "--detach", second)
    write_files(project, {"rules/seclang/new": ""})
    assert own_gate(project)[0] == "git:HEAD"


def test_the_projects_gate_says_when_it_lacks_history(project, tmp_path):
    baseline, printed = own_gate(project)
    assert (baseline, "no git history" in printed) == ("rules/seclang", True)
    commit(project, {})
    head = commit(project, {"rules/seclang/r": "2"})
    git(tmp_path, "clone", "-q", "--depth=1", project.as_uri(), "shallow")
    baseline, printed = own_gate(tmp_path / "shallow")
    assert (baseline, "is shallow" in printed) == (f"git:{head}", True)
