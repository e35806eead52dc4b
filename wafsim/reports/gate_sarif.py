"""A gate's result as SARIF: a finding for each rule that a check names."""

import os
from collections.abc import Iterator

from wafsim.analysis.gate.result import TITLES, Check, Culprit, GateResult
from wafsim.reports.gate_words import STATUSES, culprit_line, setting_line
from wafsim.reports.sarif import Finding, Level, sarif

_KINDS = TITLES | {"enforcement": "Reduced enforcement", "settings": "Changed settings"}


def gate_sarif(result: GateResult) -> str:
    findings = [finding for check in result.checks for finding in _findings(check, result)]
    findings += _of_edits(result)
    unanswered = [
        f"{check.title}: {STATUSES[check.status].lower()}. {check.summary}"
        for check in result.checks
        if check.status in ("inconclusive", "not_checked")
    ]
    return sarif(findings, _KINDS, [*unanswered, *result.warnings])


def _findings(check: Check, result: GateResult) -> Iterator[Finding]:
    if check.status in ("passed", "not_checked"):
        return
    level: Level = "error" if check.fails else "note" if check.status == "reported" else "warning"
    summary = f"{check.title}: {check.summary}"
    for rule in _edited(check.rules):
        message = f"{culprit_line(rule)}. {summary}"
        yield Finding(check.name, level, message, *_place(rule, result), rule.id)
    if not check.rules and level != "note":
        yield Finding(check.name, level, summary, _stand_in("", result), 1)


def _edited(culprits: list[Culprit]) -> list[Culprit]:
    """Without the rules whose own lines are untouched, where the edit behind them is named."""
    affected = {rule for each in culprits for rule in each.affects}
    by_directive = {rule for each in culprits if each.kind == "directive" for rule in each.affects}
    return [
        e for e in culprits if e.id not in (affected if e.edit == "unchanged" else by_directive)
    ]


def _of_edits(result: GateResult) -> Iterator[Finding]:
    for each in result.edits.enforcement:
        message = f"Enforcement is reduced. {culprit_line(each)}."
        yield Finding("enforcement", "warning", message, *_place(each, result), each.id)
    for setting in result.edits.settings:
        file, line = setting.file or _stand_in("", result), setting.line
        yield Finding("settings", "note", setting_line(setting), file, line, setting.name)


def _place(rule: Culprit, result: GateResult) -> tuple[str, int]:
    # A removed rule's line is another rule's now.
    is_there = rule.edit != "removed" and os.path.isfile(rule.file)
    return (rule.file, rule.line) if is_there else (_stand_in(rule.file, result), 1)


def _stand_in(file: str, result: GateResult) -> str:
    """Code scanning shows a finding only in a file: the one of the same name, or else the first."""
    name = os.path.basename(file.rpartition(":")[2])
    return next((each for each in result.files if os.path.basename(each) == name), result.files[0])
