"""The optimizer's changes as one list, each class under its heading."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wafsim.terminal.layout import text
from wafsim.terminal.optimizing import TITLES, interval_of, outcome_of, share_of
from wafsim.tui.grid import Cell, Column, Grid
from wafsim.workflows.optimizing.report import Change, Kind, Optimization, Saving, Total

_HEADING_STYLES: dict[Kind, str] = {"same-verdict": "bold green", "trade-off": "bold yellow"}


@dataclass(frozen=True, slots=True)
class Line:
    """A `change`; or without one, the heading or the total of its `kind`."""

    kind: Kind
    title: str
    style: str
    result: str = ""
    saving: Saving | None = None
    change: Change | None = None


def _cell(line: Line, words: str) -> Cell:
    return text(words, line.style)


def _rules(line: Line) -> str:
    return f"{len(line.change.rules):,}" if line.change and line.change.rules else ""


_COLUMNS: tuple[Column[Line], ...] = (
    Column("Change", 33, lambda line: _cell(line, line.title), grows=3),
    Column("Name", 18, lambda it: _cell(it, it.change.name if it.change else ""), None, 1, 120),
    Column(">Rules", 5, lambda line: _cell(line, _rules(line)), needs=100),
    Column(">Saves", 6, lambda line: _cell(line, share_of(line.saving))),
    Column(">95% interval", 14, lambda line: _cell(line, interval_of(line.saving))),
    Column("Result", 20, lambda line: _cell(line, line.result), grows=1),
)


class ChangeList(Grid[Line]):
    def __init__(self) -> None:
        super().__init__(_COLUMNS, lambda line: (line.kind, line.title))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """A saving comes on top of those above it, so the order stays."""
        return action not in ("sort", "reverse")


def lines_of(
    changes: Sequence[Change], report: Optimization | None, allowed: bool, skip: Collection[str]
) -> list[Line]:
    """Trade-offs were tried if they are `allowed`. `skip` names changes for the next attempt."""
    lines = []
    for kind, title in TITLES.items():
        result = "" if allowed or kind == "same-verdict" else "t tries them"
        lines.append(Line(kind, title, _HEADING_STYLES[kind], result))
        lines += [_line(each, each.name in skip) for each in changes if each.kind == kind]
        if total := report and _total(report, kind):
            name = "All of these together" if kind == "same-verdict" else "Both classes together"
            lines.append(Line(kind, f"  {name}", "bold", saving=total.saving))
    return lines


def _line(change: Change, is_skipped: bool) -> Line:
    result = outcome_of(change).removeprefix("left out: ")
    style = "" if change.status == "kept" else "dim"
    if is_skipped != (change.status == "skipped"):
        result, style = "to be skipped" if is_skipped else "to be tried", "yellow"
    return Line(change.kind, f"  {change.title}", style, result, change.saving, change)


def _total(report: Optimization, kind: Kind) -> Total | None:
    if kind == "same-verdict":
        return report.same_verdict
    return report.total if report.total != report.same_verdict else None
