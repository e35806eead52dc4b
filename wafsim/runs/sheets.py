"""Makes the rows of one batch where its exchanges are, so that the recorder only copies them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wafsim.model.exchange import Exchange, Expectation
from wafsim.model.noise import RuleTimes
from wafsim.model.outcome import Outcome
from wafsim.model.production import Production
from wafsim.model.rules import RuleInfo
from wafsim.model.trace_text import trace_text
from wafsim.model.variables import alert_evidence
from wafsim.runs.keepsakes import Room
from wafsim.runs.packed_rows import PackedRows
from wafsim.runs.request_columns import OFTEN_ABSENT, RequestColumns
from wafsim.runs.schema import stored

_MAX_ALERT_BYTES = 1024
_BLOCK = "(block)"

_Row = tuple[object, ...]


class Flagged(NamedTuple):
    """`text` is its line of a trace, which lacks the id if there is an `ordinal` to make it of."""

    number: int
    ordinal: int | None
    size: int
    text: str


class Costed(NamedTuple):
    number: int
    ordinal: int | None
    exchange: Exchange
    cost_ns: int | None
    rule_ns: RuleTimes | None


@dataclass(frozen=True, slots=True)
class Sheet:
    """Requests and `files` are numbered from 1. In place of an id, a row may have an ordinal.

    `flagged` and `costed` are the requests of which the run may want to keep more than a row.
    """

    requests: int
    rows: PackedRows | None
    files: list[str]
    absent_parts: list[str]
    flagged: list[Flagged]
    costed: list[Costed]


def sheet_of(
    batch: Sequence[Exchange],
    outcomes: Sequence[Outcome],
    rules: Sequence[RuleInfo],
    checks_expectations: bool,
    room: Room,
    ordinals: Sequence[int] = (),
) -> Sheet:
    """`room` is at least what the run has left for flagged requests. With `ordinals`, an exchange
    without an id is to be named by its own.
    """
    if not batch:
        return Sheet(0, None, [], list(OFTEN_ABSENT), [], [])
    columns = RequestColumns(batch, outcomes, ordinals)
    rows: defaultdict[str, list[_Row]] = defaultdict(list)
    flagged, costed = [], []
    parts = {rule.id: rule.parts for rule in rules} if any(e.production for e in batch) else {}
    for number, (exchange, outcome) in enumerate(zip(batch, outcomes, strict=True), 1):
        is_flagged = (
            outcome.matches or outcome.blocked or outcome.limits or outcome.status != "finished"
        )
        if is_flagged or outcome.warnings or outcome.http_status is not None:
            for table, row in _findings(outcome):
                rows[table].append((number, *row))
        if exchange.expect is not None and checks_expectations:
            rows["expectations"].append((number, *_expectation(exchange.expect, outcome)))
        if exchange.production is not None:
            for table, row in _production(exchange, exchange.production, parts):
                rows[table].append((number, *row))
        is_costed = outcome.cost_ns is not None or outcome.rule_ns is not None
        if is_flagged or is_costed:
            ordinal = ordinals[number - 1] if ordinals and not exchange.id else None
            if is_flagged and room.fits(size := exchange.total_bytes):
                flagged.append(Flagged(number, ordinal, size, trace_text(exchange)))
            if is_costed:
                costed.append(Costed(number, ordinal, exchange, outcome.cost_ns, outcome.rule_ns))
    tables = columns.tables | {table: list(zip(*each, strict=True)) for table, each in rows.items()}
    packed = PackedRows.of(tables)
    return Sheet(len(batch), packed, columns.files, columns.absent_parts, flagged, costed)


def _findings(outcome: Outcome) -> Iterator[tuple[str, _Row]]:
    for match in outcome.matches:
        yield "matches", (match.rule, match.logs, match.score, match.evidence)
        for hit in match.hits:
            yield "hits", (match.rule, hit.variable, hit.value, *(hit.span or (None, None)))
    for limit in outcome.limits:
        yield "limits", (limit.kind, limit.rule, limit.variable)
    for text in outcome.warnings:
        yield "warnings", (stored(text),)
    if outcome.http_status is not None:
        yield "answers", (outcome.http_status,)
    if outcome.status != "finished":
        yield "failures", (stored(outcome.failure or ""), outcome.failed_rule)


def _expectation(expect: Expectation, outcome: Outcome) -> _Row:
    logged = set(outcome.logged_rules)
    missing = [rule for rule in expect.match if rule not in logged]
    unexpected = [rule for rule in expect.no_match if rule in logged]
    if expect.isolated:
        unexpected = [rule for rule in outcome.logged_rules if rule not in expect.match]
    if expect.blocked is not None and expect.blocked != outcome.blocked:
        (missing if expect.blocked else unexpected).append(_BLOCK)
    passed = outcome.status == "finished" and not missing and not unexpected
    return passed, json.dumps(missing), json.dumps(unexpected)


def _production(
    exchange: Exchange, production: Production, parts: dict[str, tuple[str, ...]]
) -> Iterator[tuple[str, _Row]]:
    source = stored(production.engine), stored(production.rule_set)
    yield "production", (production.blocked, production.complete, *source)
    for alert in production.alerts:
        texts = (each[:_MAX_ALERT_BYTES] for each in (alert.message, alert.variable, alert.data))
        evidence = alert_evidence(exchange, alert, parts.get(alert.rule, ()))
        yield "alerts", (stored(alert.rule), *texts, evidence)
