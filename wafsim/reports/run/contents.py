"""What HTML and Markdown both hold after the findings."""

from collections.abc import Iterator

from wafsim.model.display import counted
from wafsim.reports.run import cost_tables, outcome_tables
from wafsim.reports.run.places import from_afar
from wafsim.reports.run.tables import Table
from wafsim.workflows.reporting.report import Report

_TABLES = (
    cost_tables.rules_table,
    cost_tables.transformations_table,
    cost_tables.endpoints_table,
    cost_tables.requests_table,
    outcome_tables.groups_table,
    outcome_tables.attacks_table,
    outcome_tables.capacity_table,
)


def tables_of(report: Report) -> list[Table]:
    """Those that this run has rows for."""
    return [table for make in _TABLES if (table := make(report)).rows]


def notes_of(report: Report) -> list[str]:
    of_capacity = report.capacity.notes if report.capacity else []
    of_repeats = [*report.repeats.notes, report.repeats.why_not] if report.repeats else []
    notes = filter(None, [*report.summary.notes, *of_repeats, *of_capacity])
    return list(dict.fromkeys(map(from_afar, notes)))


def facts_of(report: Report) -> Iterator[tuple[str, str]]:
    """What the run was made of, as labels with their values."""
    origin, summary = report.origin, report.summary
    engine, host = summary.engine, origin.host
    counts = (
        f"{summary.requests:,}: {summary.matched:,} matched a rule, {summary.blocked:,} blocked"
    )
    yield "Requests", counts
    for each in summary.inputs[: report.rows]:
        yield "Traffic", f"{each.path} ({each.format}, {counted(each.requests, 'request')})"
    if more := len(summary.inputs[report.rows :]):
        yield "Traffic", counted(more, "more input")
    level = f", paranoia level {origin.paranoia}" if origin.paranoia else ""
    yield (
        "Rules",
        f"{', '.join(origin.rule_set)} ({counted(len(summary.rules), 'rule')}{level})".strip(),
    )
    dialect = f", dialect {engine.dialect}" if engine.dialect else ""
    yield "Engine", f"{engine.name} {engine.version}{dialect}"
    if sample := report.sample:
        yield "Costs", f"from {sample.words}"
        yield "Verdicts", f"of every request, from the {sample.verdict_engine} engine"
    yield "Replayed on", f"{host.processor or host.machine}, {counted(host.cores, 'thread')}"
    if summary.hardware:
        yield "Modeled for", f"{summary.hardware.name}: {summary.hardware.description}"
    yield (
        "Replayed at",
        f"{origin.created[:10]} {origin.created[11:16]} UTC, by wafsim {origin.wafsim_version}",
    )
    yield "Secrets", "shown" if origin.shows_secrets else "masked as ***"
