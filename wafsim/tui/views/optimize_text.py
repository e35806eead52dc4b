"""The words around the optimizer's list."""

from collections.abc import Iterator

from rich.text import Text

from wafsim.model.display import counted
from wafsim.terminal.layout import Section, remarks, text
from wafsim.terminal.optimizing import (
    assumed,
    example_lines,
    headline,
    interval_of,
    no_longer_inspected,
    outcome_of,
    share_of,
    totals,
)
from wafsim.tui.views.optimize_list import Line
from wafsim.workflows.optimizing.report import UNPROVEN, Change, Kind, Optimization

_RULES_LISTED = 300
_CLASSES: dict[Kind, str] = {
    "same-verdict": (
        "These changes give every request the same verdict, by their construction. Each is "
        "replayed all the same, and kept only if a paired timing shows a saving."
    ),
    "trade-off": (
        "These save time by inspecting less, and are tried only when you press t. A rule that "
        "never matched on this traffic is not thereby useless: attacks may come that it lacks."
    ),
}


def result_lines(report: Optimization) -> Text:
    capacity = report.capacity
    machine = f"{capacity.hardware}, {counted(capacity.cores, 'core')}"
    rates = f"{capacity.before_rps:,.0f}"
    rates += f" → {capacity.after_rps:,.0f}" * (report.total is not None)
    second = text(f"{rates} requests/s on {machine}, modeled")
    if report.warnings:
        second += text(f"  ! {counted(len(report.warnings), 'warning')} (a)", "yellow")
    return Text("\n").join([next(headline(report)), second])


def summary(report: Optimization) -> Iterator[Section]:
    yield totals(report)
    yield remarks("Warnings", report.warnings, "yellow")
    yield no_longer_inspected(report)
    yield remarks("Notes", report.notes, "")
    yield remarks("It assumes", assumed(report), "")
    yield list(headline(report))[1:]


def details(line: Line) -> Iterator[Section]:
    if line.change:
        yield from _change(line.change)
    elif line.saving:
        pairs = counted(line.saving.pairs, "pair")
        timed = f"Timed against the original, in {pairs} of workers of its own"
        yield [text(f"{timed}. So it need not be the sum of the savings above it.")]
    else:
        yield [text(_CLASSES[line.kind])]


def _change(change: Change) -> Iterator[Section]:
    first = [text(f"{change.title} ({change.name}): {outcome_of(change)}.", "bold")]
    if change.gives_up:
        verb = "No longer inspected" if change.status == "kept" else "It would give up"
        first.append(text(f"{verb}: {change.gives_up}", "yellow"))
    first += map(text, change.details)
    yield first
    yield remarks("Verdicts that it changes", example_lines(change), "")
    if saving := change.saving:
        share = f"{share_of(saving)} of the original's time ({interval_of(saving)})"
        yield [text(f"Saving: {share}, on top of the changes kept before it.")]
    if change.kind == "trade-off" and change.status == "kept":
        yield [text(f"{UNPROVEN} Space leaves this change out.")]
    if change.rules:
        more = len(change.rules) - _RULES_LISTED
        listed = " ".join(change.rules[:_RULES_LISTED]) + f" and {more:,} more" * (more > 0)
        yield [text(f"{counted(len(change.rules), 'rule')}: {listed}", "dim")]
