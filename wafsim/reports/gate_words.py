"""The sentences that all reports of a gate share."""

import os
from collections import Counter

from wafsim.analysis.gate.result import Check, Culprit, GateResult, ListedRequest
from wafsim.model.display import counted

STATUSES = {
    "passed": "passed",
    "failed": "FAILED",
    "inconclusive": "INCONCLUSIVE",
    "reported": "reported",
    "not_checked": "not checked",
}

_LONGEST_URI = 200
_RULES_OF_A_REQUEST = 8


def headline(result: GateResult) -> str:
    counts = Counter(check.status for check in result.checks)
    parts = [
        f"{counts[status]} {STATUSES[status].lower()}"
        for status in ("failed", "inconclusive", "passed", "not_checked")
        if counts[status]
    ]
    return f"The gate {'passed' if result.passed else 'FAILED'}: of its checks, {', '.join(parts)}."


def scope(result: GateResult) -> str:
    """Holds no text from traffic or rules."""
    edits, timing = result.edits, result.timing
    words = (
        f"{counted(result.requests, 'request')} on {result.engine['name']} "
        f"{result.engine['version']}. Rules: {len(edits.added):,} added, "
        f"{len(edits.removed):,} removed, {len(edits.changed):,} changed."
    )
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
    place = f" at {short_path(rule.file)}:{rule.line}" if rule.file else ""
    return f"Rule {rule.id} ({rule.edit}){place} {rule.reason}"


def request_line(request: ListedRequest) -> str:
    uri = request.uri[:_LONGEST_URI] + "..." * (len(request.uri) > _LONGEST_URI)
    rules = request.rules[:_RULES_OF_A_REQUEST] + ["..."] * (
        len(request.rules) > _RULES_OF_A_REQUEST
    )
    named = f" ({', '.join(rules)})" if rules else ""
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
