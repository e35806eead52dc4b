"""What a reader must know before trusting a run's figures, as sentences."""

from collections.abc import Iterable, Iterator

from wafsim.analysis.openapi import not_checked
from wafsim.analysis.production import dialect_warnings
from wafsim.analysis.reading import reading_notes, reading_warnings
from wafsim.analysis.requests import LimitRow
from wafsim.analysis.sampled import sample_notes, sample_warnings
from wafsim.model.cost import REMOVAL_TRIALS, REPEATED_REQUESTS
from wafsim.model.display import counted
from wafsim.runs.run import Run
from wafsim.runs.schema import restored

_IDS_SHOWN = 8
_PART_NAMES = {
    "body": "request bodies",
    "header:cookie": "cookies",
    "response.headers": "response headers",
    "response.body": "response bodies",
}


def rules_without_input(run: Run) -> list[str]:
    """The rules that read only parts which no exchange of the run had."""
    absent = set(run.facts.absent_parts)
    return [rule.id for rule in run.rules.values() if rule.parts and absent.issuperset(rule.parts)]


def warnings_on(run: Run, limits: Iterable[LimitRow]) -> Iterator[str]:
    if run.facts.partial:
        count = run.value("SELECT count(*) FROM requests")
        yield f"This run is partial: it was interrupted after {counted(count, 'request')}."
    yield from run.facts.warnings
    yield from sample_warnings(run.facts)
    by_reason: dict[str, list[str]] = {}
    for rule in run.rules.values():
        if rule.not_evaluated:
            by_reason.setdefault(rule.not_evaluated, []).append(rule.id)
    for reason, ids in by_reason.items():
        costs = [run.totals.rules.get(rule) for rule in ids]
        is_modeled = run.facts.engine.basis == "modeled" and any(c and c.total_ns for c in costs)
        lacking = "verdicts" if is_modeled else "verdicts and costs"
        yield f"NOT EVALUATED, so {lacking} lack {_listed(ids)}. {reason}."
    for cause, rule_id, times, first in _failure_groups(run):
        where = f" in rule {rule_id}" if rule_id else ""
        yield (
            f"{counted(times, 'request')} did not finish ({cause}{where}; first: {first}), "
            "and so count toward no verdict and no cost."
        )
    yield from warnings_on_requests(run)
    for limit in limits:
        where = f" in rule {limit.rule} on {limit.variable}" if limit.rule else ""
        yield (
            f"Limit reached: {limit.kind}{where}, by {counted(limit.requests, 'request')} "
            f"(first: {limit.first_request}). Inspection stopped there."
        )
    yield from dialect_warnings(run)
    yield from reading_warnings(run.facts.recordings)


def _failure_groups(run: Run) -> Iterator[tuple[str, str | None, int, str]]:
    rows = run.query(
        "SELECT status, cause, rule, count(*), id, min(number) FROM failures"
        " JOIN requests ON number = request GROUP BY status, cause, rule ORDER BY 4 DESC LIMIT 20"
    )
    for status, cause, rule, times, first, _ in rows:
        yield f"{status}: {restored(cause)}", rule, times, restored(first)


def warnings_on_requests(run: Run) -> Iterator[str]:
    rows = run.query(
        "SELECT text, count(*), id, min(number) FROM warnings CROSS JOIN requests"
        " ON number = request GROUP BY text ORDER BY 2 DESC, 4 LIMIT 20"
    )
    for text, times, first, _ in rows:
        yield f"{restored(text)} ({counted(times, 'request')}; first: {restored(first)})"


def notes_on(run: Run) -> Iterator[str]:
    yield from sample_notes(run.facts)
    yield from run.facts.notes
    yield from repetition_notes(run)
    for what, requests in not_checked(run).items():
        yield f"Not checked in {counted(requests, 'request')}: {what}."
    yield from reading_notes(run.facts.recordings)
    if blind := rules_without_input(run):
        read = {part for rule in blind for part in run.rules[rule].parts}
        lacking = ", ".join(name for part, name in _PART_NAMES.items() if part in read)
        yield f"Not in this traffic: {lacking}. That left {_listed(blind)} nothing to inspect."


def repetition_notes(run: Run) -> Iterator[str]:
    """For an engine that finds the times of rules by running requests again."""
    figures = dict(run.query("SELECT name, value FROM figures"))
    if REPEATED_REQUESTS not in figures:
        return
    timed = run.facts.sampling.timed if run.facts.sampling else run.timed.requests
    repeated = min(figures[REPEATED_REQUESTS], timed)
    trials = counted(figures.get(REMOVAL_TRIALS, 0), "trial")
    requests = counted(timed, "request")
    note = f"Rules were timed in {repeated:,} of {requests}, and by {trials} of removal."
    if repeated < timed:
        note += " In the others, times and evaluations of rules are estimated from like requests."
    yield note


def _listed(ids: list[str]) -> str:
    more = ", ..." if len(ids) > _IDS_SHOWN else ""
    return f"{counted(len(ids), 'rule')} ({', '.join(ids[:_IDS_SHOWN])}{more})"
