"""The sentences that all reports of a gate share."""

import os
from collections import Counter
from collections.abc import Sequence

from wafsim.analysis.gate.result import Check, Culprit, GateResult, ListedRequest, SettingEdit
from wafsim.model.display import counted

STATUSES = {
    "passed": "passed",
    "failed": "FAILED",
    "inconclusive": "INCONCLUSIVE",
    "reported": "reported",
    "not_checked": "not checked",
}

_NOT_ENFORCED = " WARNING: the change reduces enforcement."
_LONGEST_URI = 200
_RULES_IN_A_LINE = 8


def headline(result: GateResult) -> str:
    counts = Counter(check.status for check in result.checks)
    parts = [
        f"{counts[status]} {STATUSES[status].lower()}"
        for status in ("failed", "inconclusive", "passed", "not_checked")
        if counts[status]
    ]
    words = (
        f"The gate {'passed' if result.passed else 'FAILED'}: of its checks, {', '.join(parts)}."
    )
    return words + _NOT_ENFORCED * bool(result.edits.enforcement)


def scope(result: GateResult) -> str:
    """Holds no text from traffic or rules."""
    edits, timing = result.edits, result.timing
    words = (
        f"{counted(result.requests, 'request')} on {result.engine['name']} "
        f"{result.engine['version']}. Rules: {len(edits.added):,} added, "
        f"{len(edits.removed):,} removed, {len(edits.changed):,} changed."
    )
    if edits.settings:
        words += f" {counted(len(edits.settings), 'setting')} changed."
    if timing is None:
        return words
    return (
        f"{words} Costs are {timing.basis}: {timing.meaning}. {counted(timing.pairs, 'pair')} of "
        f"workers timed {counted(timing.requests, 'request')} each; intervals are for 99%."
    )


def short_path(file: str) -> str:
    here = os.getcwd().rstrip(os.sep) + os.sep
    return file.removeprefix(here)


def culprit_line(rule: Culprit) -> str:
    through = f" (through {_some(rule.affects)})" * bool(rule.affects)
    return f"{rule}{_place(rule.file, rule.line)} {rule.reason}{through}"


def setting_line(setting: SettingEdit) -> str:
    return f"{setting.name}{_place(setting.file, setting.line)}: {setting.change}"


def setting_lines(result: GateResult, most: int) -> list[str]:
    """They hold text from the rules."""
    return first(list(map(setting_line, result.edits.settings)), most)


def first(lines: Sequence[str], most: int) -> list[str]:
    return [*lines[:most], *[f"... and {len(lines) - most:,} more"] * (len(lines) > most)]


def _some(rules: Sequence[str]) -> str:
    return ", ".join(rules[:_RULES_IN_A_LINE]) + ", ..." * (len(rules) > _RULES_IN_A_LINE)


def _place(file: str, line: int) -> str:
    return f" at {short_path(file)}:{line}" if file else ""


def request_line(request: ListedRequest) -> str:
    uri = request.uri[:_LONGEST_URI] + "..." * (len(request.uri) > _LONGEST_URI)
    named = f" ({_some(request.rules)})" if request.rules else ""
    return f"Request {request.id}, {request.method} {uri}: {request.change}{named}"


def details(check: Check, most: int) -> list[str]:
    """The first rules and requests, a line each. They hold hostile text."""
    lines = list(map(culprit_line, check.rules[:most]))
    if len(check.rules) > most:
        lines.append(f"... and {counted(len(check.rules) - most, 'more rule')}")
    lines += map(request_line, check.requests[:most])
    if (check.count or 0) > most:
        lines.append(f"... and {counted((check.count or 0) - most, 'more request')}")
    return lines
