"""Turns an inspection into an outcome, finding the cause of each rejection.

A match has two hits. The first is the value: `subject#pointer`, and an excerpt if it is a scalar.
The second is what it broke: `file:line#pointer`, and the reason.
"""

import json

from wafsim.engines.openapi.checks.visit import Mismatch
from wafsim.engines.openapi.meter import Reading
from wafsim.engines.openapi.schemas.causes import Cause, find_cause
from wafsim.engines.openapi.schemas.shapes import Shapes
from wafsim.model.outcome import MAX_LIMITS_PER_REQUEST, Hit, LimitHit, Match, Outcome

_MAX_POINTER_BYTES = 1024


def outcome_of(reading: Reading, shapes: Shapes) -> Outcome:
    rejections = reading.inspection.rejections
    if not rejections:
        return Outcome(cost_ns=reading.cost_ns, rule_ns=reading.rule_ns)
    matches, limits = [], []
    for rule, rejection in rejections:
        why = rejection.why
        cause = find_cause(why.schema, why.value, shapes) if isinstance(why, Mismatch) else why
        matches.append(
            Match(rule.id, True, _hits(rejection.subject, cause), None, rejection.evidence)
        )
        if cause.limit:
            limits.append(LimitHit(cause.limit, rule.id, _encoded(rejection.subject)))
    # A block is in doubt only if every reason for it is.
    rule, rejection = min(rejections, key=lambda each: each[1].evidence != "recorded")
    return Outcome(
        blocked=True,
        blocking_rule=rule.id,
        matches=tuple(matches),
        limits=tuple(limits[:MAX_LIMITS_PER_REQUEST]),
        cost_ns=reading.cost_ns,
        rule_ns=reading.rule_ns,
        http_status=rejection.status,
    )


def _hits(subject: str, cause: Cause) -> tuple[Hit, Hit]:
    value, node = cause.value, cause.node
    if not isinstance(value, str):
        value = json.dumps(value) if isinstance(value, int | float) else ""
    variable = _encoded(f"{subject}#{cause.pointer}")[:_MAX_POINTER_BYTES]
    return (
        Hit(variable, Hit.excerpt(variable, _encoded(value), None).value),
        Hit(_encoded(f"{node.position}#{node.pointer}"), _encoded(cause.reason)),
    )


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")
