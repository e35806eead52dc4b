"""What the search for slow rules measured, as findings and notes."""

from collections import defaultdict
from collections.abc import Iterator

from wafsim.model.slow_rules import KIND, SlowRules
from wafsim.workflows.linting.findings import Finding, Severity, rules_named


def slow_patterns(result: SlowRules) -> Iterator[Finding]:
    for slow in result.slow:
        is_grave = slow.growth == "exponential" or slow.match_limit.hit_at is not None
        severity: Severity = "error" if is_grave else "warning"
        yield Finding(slow.rule, KIND, severity, slow.file, slow.line, slow.message, slow)


def unmeasured_notes(result: SlowRules) -> list[str]:
    rules: dict[str, dict[str, None]] = defaultdict(dict)
    for each in result.unmeasured:
        rules[each.reason][each.rule] = None
    return [f"Not measured in {rules_named(list(ids))}: {why}" for why, ids in rules.items()]
