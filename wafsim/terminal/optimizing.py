"""The result of `wafsim optimize` as tables."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from wafsim.model.display import counted
from wafsim.terminal.layout import (
    new_console,
    new_table,
    print_sections,
    remarks,
    request_line,
    text,
    titled,
)
from wafsim.workflows.optimizing.report import Change, Kind, Optimization, Saving, Total
from wafsim.workflows.optimizing.stamp import Freshness

TITLES: dict[Kind, str] = {
    "same-verdict": "Same verdicts, for any request",
    "trade-off": "Trade-offs: these inspect less",
}
_DETAILS_SHOWN = 4


def print_optimization(report: Optimization) -> None:
    sections = (
        headline(report),
        *(_changes(report.changes, kind) for kind in TITLES),
        no_longer_inspected(report),
        totals(report),
        remarks("It assumes", assumed(report), ""),
        remarks("Notes", report.notes, ""),
        remarks("Warnings", report.warnings, "yellow"),
        [_next_step(report)],
    )
    print_sections(new_console(), sections)


def print_freshness(freshness: Freshness) -> None:
    if freshness.fresh:
        new_console().print(text(f"{freshness.file} is up to date."))
    else:
        title = f"{freshness.file} is out of date; run 'wafsim optimize' again"
        print_sections(new_console(), [remarks(title, freshness.changes, "")])


def headline(report: Optimization) -> Iterator[Text]:
    engine, judge = report.engine, report.verdict_engine
    if report.total:
        saved = f"{report.total.saving.share:.0%} of the engine's time"
        yield text(f"The optimized rules save {saved}, {report.basis}", "bold")
    else:
        yield text("No change saves time on this traffic", "bold")
    yield text(
        f"Timed by {engine.name} {engine.version} on samples of "
        f"{counted(report.requests_timed, 'request')}; verdicts of all {report.requests:,} by "
        f"{judge.name} {judge.version}. {report.rules_after:,} of "
        f"{counted(report.rules_before, 'rule')} remain."
    )


def totals(report: Optimization) -> Iterator[RenderableType]:
    capacity, total = report.capacity, report.total
    rows: list[tuple[str, Total | None, float]] = [("Original", None, capacity.before_rps)]
    if report.same_verdict:
        rows.append(("Same verdicts", report.same_verdict, capacity.same_verdict_rps))
    if total != report.same_verdict:
        rows.append(("With the trade-offs", total, capacity.after_rps))
    table = new_table("Rule set", ">Saves", ">95% interval", ">Requests/s")
    for name, each, rps in rows:
        saving = each.saving if each else None
        table.add_row(*map(text, (name, share_of(saving), interval_of(saving), f"{rps:,.0f}")))
    yield from titled("All together", table, 0)
    machine = f"{capacity.server} on {capacity.hardware}, {counted(capacity.cores, 'core')}"
    limit = f"the limit is then {capacity.bottleneck}"
    yield text(f"Requests a second are modeled for {machine}; {limit}.", "dim")


def no_longer_inspected(report: Optimization) -> Iterator[RenderableType]:
    kept = (each for each in report.changes if each.status == "kept" and each.gives_up)
    return remarks("No longer inspected", [f"{e.title}: {e.gives_up}" for e in kept], "")


def assumed(report: Optimization) -> list[str]:
    settings = ", ".join(f"{name}={value}" for name, value in report.settings.items())
    return [*report.assumptions, *[f"For every request, {settings}."] * bool(settings)]


def share_of(saving: Saving | None) -> str:
    return f"{saving.share:.1%}" if saving else ""


def interval_of(saving: Saving | None) -> str:
    return f"{saving.low:.1%} to {saving.high:.1%}" if saving else ""


def outcome_of(change: Change) -> str:
    if change.saving and change.saving.high < 0:
        return "left out: costs more"
    return {
        "kept": "kept",
        "idle": "nothing to change",
        "skipped": "skipped",
        "unsafe": "left out: can block honest requests",
        "no-saving": "left out: no clear saving",
        "changes-verdicts": f"left out: changes {counted(change.verdicts_changed, 'verdict')}",
    }[change.status]


def example_lines(change: Change) -> list[str]:
    return [
        f"{request_line(each.method, each.uri)}: {' '.join(each.before) or 'no match'}, then "
        f"{' '.join(each.after) or 'no match'}"
        for each in change.examples
    ]


def _changes(changes: Sequence[Change], kind: Kind) -> Iterator[RenderableType]:
    table = new_table("Change", "Name", ">Rules", ">Saves", ">95% interval", "Result")
    details = []
    for change in (each for each in changes if each.kind == kind):
        rules = f"{len(change.rules):,}" if change.rules else ""
        figures = (rules, share_of(change.saving), interval_of(change.saving))
        cells = (change.title, change.name, *figures, outcome_of(change))
        table.add_row(*(text(cell, "" if change.status == "kept" else "dim") for cell in cells))
        if change.status in ("kept", "unsafe"):
            more = len(change.details) - _DETAILS_SHOWN
            said = (*change.details[:_DETAILS_SHOWN], *[f"And {more:,} more."] * (more > 0))
            details.append(f"{change.name}: {' '.join(said)}")
        details += [f"{change.name}, such as {line}" for line in example_lines(change)[:1]]
    if table.row_count:
        yield from titled(TITLES[kind], table, 0)
        yield from (text(f"  {sentence}", "dim") for sentence in details)


def _next_step(report: Optimization) -> RenderableType:
    if report.file is None:
        return text("Nothing was written: add --out FILE.")
    return text(f"Load {report.file} instead of the rules. It lists the changes in full.")
