"""Lints a few lines of rules in this process, without timing them."""

from tests.engines.harness import SETTINGS, rule_file
from wafsim.workflows.linting.acceptance import Acceptance
from wafsim.workflows.linting.job import LintJob, run_lint

UNTIMED = Acceptance(ignore=frozenset({"slow-regex"}))


def linted(text, dialect="v3", settings=SETTINGS, files=None):
    """The settings come last, so that the lines of `text` count from 1."""
    with rule_file(text + settings, files) as path:
        return run_lint(LintJob([path], dialect, acceptance=UNTIMED))


def found(text, dialect="v3", settings=SETTINGS, files=None):
    """Each finding as "kind rule", with a question mark for a warning."""
    return [
        f"{each.kind} {each.rule}".strip() + "?" * (each.severity == "warning")
        for each in linted(text, dialect, settings, files).findings
    ]


def message(text, dialect="v3", settings=SETTINGS):
    (finding,) = linted(text, dialect, settings).findings
    return finding.message
