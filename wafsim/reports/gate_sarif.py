"""A gate's result as SARIF: a finding for each rule that a check names."""

import os
from collections.abc import Iterator

from wafsim.analysis.gate.result import TITLES, Check, GateResult
from wafsim.reports.gate_words import STATUSES, culprit_line
from wafsim.reports.sarif import Finding, Level, sarif


def gate_sarif(result: GateResult) -> str:
    findings = [finding for check in result.checks for finding in _findings(check, result)]
    unanswered = [
        f"{check.title}: {STATUSES[check.status].lower()}. {check.summary}"
        for check in result.checks
        if check.status in ("inconclusive", "not_checked")
    ]
    return sarif(findings, TITLES, [*unanswered, *result.warnings])


def _findings(check: Check, result: GateResult) -> Iterator[Finding]:
    if check.status in ("passed", "not_checked"):
        return
    level: Level = "error" if check.fails else "note" if check.status == "reported" else "warning"
    summary = f"{check.title}: {check.summary}"
    for rule in check.rules:
        # A removed rule's line is another rule's now.
        is_there = rule.edit != "removed" and os.path.isfile(rule.file)
        file, line = (rule.file, rule.line) if is_there else (_stand_in(rule.file, result), 1)
        yield Finding(check.name, level, f"{culprit_line(rule)}. {summary}", file, line, rule.id)
    if not check.rules and level != "note":
        yield Finding(check.name, level, summary, _stand_in("", result), 1)


def _stand_in(file: str, result: GateResult) -> str:
    """Code scanning shows a finding only in a file: the one of the same name, or else the first."""
    name = os.path.basename(file.rpartition(":")[2])
    return next((each for each in result.files if os.path.basename(each) == name), result.files[0])
