"""The job behind `wafsim explain --request`. Field names are the keys of `--format json`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wafsim._version import SCHEMA
from wafsim.analysis.excerpts import Masking
from wafsim.analysis.lookup import find_request
from wafsim.analysis.request_record import RequestRecord, record_of, rule_info
from wafsim.analysis.requests import name_request
from wafsim.engines.seclang_rules import OUTBOUND_SCORES
from wafsim.model.display import printable
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.runs.run import Run
from wafsim.runs.schema import restored
from wafsim.seclang.thresholds import find_threshold
from wafsim.workflows.explaining.match_stories import MatchStory, Retrace, Stories, retrace
from wafsim.workflows.stored.definitions import Definitions, definitions_of, tx_assignments
from wafsim.workflows.stored.retracing import timed_again


@dataclass(frozen=True, slots=True)
class RequestOutline:
    """It is the `occurrence`-th of the `occurrences` requests that have this id."""

    id: str
    occurrence: int
    occurrences: int
    label: str | None
    method: str
    uri: str
    client: str | None
    time: float | None
    file: str | None
    position: int | None
    bytes_kept: bool


@dataclass(frozen=True, slots=True)
class Verdict:
    """As the run recorded it. `rules` are the detection rules that led to a block."""

    status: str
    blocked: bool
    blocking_rule: str | None
    rules: list[str]
    inbound_score: int | None
    inbound_threshold: int | None
    outbound_score: int | None
    outbound_threshold: int | None
    http_status: int | None
    failure: str | None
    failed_rule: str | None


@dataclass(frozen=True, slots=True)
class Limit:
    kind: str
    rule: str | None
    variable: str | None


@dataclass(frozen=True, slots=True)
class RuleShare:
    rule: str
    message: str
    cost_ns: int
    share: float


@dataclass(frozen=True, slots=True)
class RequestCost:
    """`repeats` is 0 for the run's own figures, and else how often the request was timed again.

    `recorded_ns` is the run's own total, either way. `rules` has every rule that took time.
    """

    engine: str
    basis: str
    repeats: int
    total_ns: int
    recorded_ns: int | None
    rules: list[RuleShare]


@dataclass(frozen=True, slots=True)
class RequestExplanation:
    """`silent_matches` are rules that matched in the trace and neither log nor score, such as
    exclusions. `disagreements` say where the trace differs from the run, which is the truth.
    """

    schema: int
    request: RequestOutline
    verdict: Verdict
    matches: list[MatchStory]
    silent_matches: list[str]
    limits: list[Limit]
    cost: RequestCost | None
    disagreements: list[str]
    notes: list[str]


def explain_request(
    run: Run, request: str, occurrence: int | None = None, show_secrets: bool = False
) -> RequestExplanation:
    number, occurrence, occurrences = find_request(run, request, occurrence)
    record, definitions = record_of(run, number), definitions_of(run)
    is_finished = record.status == "finished"
    # What hung or crashed an engine once is not run again.
    again = retrace(run, definitions if is_finished else None, [number])[0]
    stories = Stories(
        run, definitions, record, again, Masking(show_secrets, run.facts.secret_names)
    )
    notes = [restored(text) for (text,) in _rows(run, "text FROM warnings", number)]
    if again.obstacle and record.evidence:
        notes.append(
            f"The request is not traced, because {again.obstacle}. These are the run's excerpts."
        )
    cost = _cost(run, record, again.exchange, notes) if is_finished else None
    return RequestExplanation(
        SCHEMA,
        _outline(run, record, (occurrence, occurrences), again, show_secrets),
        _verdict(run, record, definitions, again),
        list(map(stories.of, record.evidence)),
        [rule for rule in again.traces if rule not in record.evidence and not _shows(again, rule)],
        [
            Limit(kind, rule, variable and printable(variable))
            for kind, rule, variable in _rows(run, "kind, rule, variable FROM limits", number)
        ],
        cost,
        list(_disagreements(run, record, again)),
        notes,
    )


def _rows(run: Run, selection: str, number: int) -> list[tuple[Any, ...]]:
    return list(run.query(f"SELECT {selection} WHERE request = ?", (number,)))


def _outline(
    run: Run, record: RequestRecord, turn: tuple[int, int], again: Retrace, show_secrets: bool
) -> RequestOutline:
    request, method, uri = name_request(run, record.number, show_secrets)
    client, time, file, position = next(
        run.query(
            "SELECT client, time, path, position FROM requests"
            " LEFT JOIN files ON files.number = file WHERE requests.number = ?",
            (record.number,),
        )
    )
    origin = client and restored(client), time, file and restored(file), position
    return RequestOutline(request, *turn, record.label, method, uri, *origin, bool(again.exchange))


def _verdict(
    run: Run, record: RequestRecord, definitions: Definitions | None, again: Retrace
) -> Verdict:
    failure, failed_rule = next(
        iter(_rows(run, "cause, rule FROM failures", record.number)), (None, None)
    )
    return Verdict(
        record.status,
        record.blocked,
        record.blocking_rule,
        record.causes,
        record.inbound_score,
        _inbound_threshold(definitions, again) if definitions else None,
        record.outbound_score,
        _outbound_threshold(again),
        run.value("SELECT status FROM answers WHERE request = ?", (record.number,)),
        failure and restored(failure),
        failed_rule,
    )


def _inbound_threshold(definitions: Definitions, again: Retrace) -> int | None:
    """The rule set's, unless the trace shows that this request was given another."""
    threshold = find_threshold(definitions.ruleset)
    if threshold is None:
        return None
    values = [
        value
        for rule in again.traces
        if rule in definitions.rules
        for key, value in tx_assignments(definitions.rules[rule])
        if key == threshold.key
    ]
    value = values[-1] if values else str(threshold.value)
    return int(value) if value.isdecimal() else None


def _outbound_threshold(again: Retrace) -> int | None:
    """Known only where it was reached."""
    names = {f"tx:{key}".encode() for key in OUTBOUND_SCORES}
    links = (link for trace in again.traces.values() if trace.blocks for link in trace.links)
    limits = (
        link.argument for link in links if any(v.variable.lower() in names for v in link.values)
    )
    return next((int(limit) for limit in limits if limit.isdigit()), None)


def _cost(
    run: Run, record: RequestRecord, exchange: Exchange | None, notes: list[str]
) -> RequestCost | None:
    engine = run.facts.engine
    name, basis, repeats = f"{engine.name} {engine.version}", str(engine.basis), 0
    recorded = total = run.value("SELECT cost_ns FROM requests WHERE number = ?", (record.number,))
    vector = run.value("SELECT json FROM cost_vectors WHERE request = ?", (record.number,))
    times: dict[str, int] = json.loads(vector or "{}")
    if run.facts.sampling and recorded is None and exchange is None:
        notes.append(
            "This request is not in the sample that was timed, and its bytes are not kept."
        )
    elif vector is None and exchange is None:
        notes.append("The run keeps neither this request's bytes nor its cost by rule.")
    elif vector is None and exchange is not None:
        try:
            timing = timed_again(run, exchange, record.blocked)
            name, basis, repeats = timing.engine, timing.basis, timing.repeats
            total, times = timing.total_ns, timing.rule_ns
        except WafsimError as error:
            notes.append(f"The request cannot be timed again: {error.cause}.")
    if total is None:
        return None
    rules = [
        RuleShare(rule, rule_info(run, rule).message, ns, ns / (total or 1))
        for rule, ns in sorted(times.items(), key=lambda item: -item[1])
        if ns
    ]
    return RequestCost(name, basis, repeats, total, recorded, rules)


def _shows(again: Retrace, rule: str) -> bool:
    trace = again.traces[rule]
    return trace.logs or trace.blocks or bool(trace.score)


def _disagreements(run: Run, record: RequestRecord, again: Retrace) -> Iterator[str]:
    outcome = again.outcome
    if outcome is None:
        return
    found = []
    if outcome.blocked != record.blocked:
        found.append(f"The trace {'blocks' if outcome.blocked else 'allows'} this request.")
    if missing := [rule for rule in record.evidence if rule not in again.traces]:
        found.append(f"Matched in the run only: {', '.join(missing)}.")
    # A rule that does not log is out of some engines' sight.
    extra = [
        rule
        for rule, trace in again.traces.items()
        if rule not in record.evidence
        and (trace.logs or (_shows(again, rule) and run.facts.verdict_engine.sees_silent_rules))
    ]
    if extra:
        found.append(f"Matched in the trace only: {', '.join(extra)}.")
    if (
        record.inbound_score not in (None, outcome.inbound_score)
        and outcome.inbound_score is not None
    ):
        found.append(f"The trace reaches a score of {outcome.inbound_score}.")
    if found:
        yield from found
        yield f"The run's verdict stands. {_likely_reason(run, missing)}"


def _likely_reason(run: Run, missing: list[str]) -> str:
    engine = run.facts.verdict_engine
    if engine.keeps_state:
        return "These rules keep state between requests, and the trace sees this one alone."
    if any("@detect" in rule_info(run, rule).source for rule in missing):
        return "For @detectSQLi and @detectXSS the trace needs libinjection: see 'wafsim doctor'."
    return f"It was made by {engine.name} {engine.version}, and the trace by the native engine."
