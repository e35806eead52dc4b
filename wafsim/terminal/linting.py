"""Lint's findings as lines that editors can follow, or as a table for each file."""

from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import groupby

from rich.console import Console, RenderableType
from rich.text import Text

from wafsim.model.display import counted
from wafsim.terminal.layout import new_console, new_table, print_sections, remarks, text
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.job import LintResult

_STYLES = {"error": "bold red", "warning": "yellow"}
_FILE_WIDTH = 120


def print_lint(result: LintResult, layout: str, console: Console | None = None) -> None:
    console = console or new_console()
    notes = remarks("Notes", result.notes, "dim")
    if layout == "table":
        by_file = groupby(result.findings, lambda finding: finding.file)
        tables = [list(_table(file, list(findings))) for file, findings in by_file]
        print_sections(console, [*tables, notes, _summary(result)])
        return
    for finding in result.findings:
        console.print(_line(finding), soft_wrap=True)
    if result.findings:
        console.print()
    print_sections(console, [notes, _summary(result)])


def lint_text(result: LintResult, layout: str) -> str:
    written = StringIO()
    console = Console(file=written, width=_FILE_WIDTH, color_system=None, highlight=False)
    print_lint(result, layout, console)
    return written.getvalue()


def _line(finding: Finding) -> Text:
    return Text.assemble(
        text(f"{finding.position}: ", "bold"),
        text(finding.severity, _STYLES[finding.severity]),
        text(f": rule {finding.rule}: " if finding.rule else ": "),
        text(finding.message),
        text(f" [{finding.kind}]", "dim"),
    )


def _table(file: str, findings: list[Finding]) -> Iterator[RenderableType]:
    table = new_table(">Line", "Rule", "Severity", "Kind", "Finding")
    table.columns[2].no_wrap = table.columns[3].no_wrap = True
    for each in findings:
        severity = text(each.severity, _STYLES[each.severity])
        cells = text(str(each.line)), text(each.rule), severity, text(each.kind), text(each.message)
        table.add_row(*cells)
    yield text(file, "bold")
    yield table


def _summary(result: LintResult) -> Iterator[RenderableType]:
    severities = Counter(finding.severity for finding in result.findings)
    kinds = Counter(finding.kind for finding in result.findings)
    if len(kinds) > 1:
        yield text(", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()) + ".")
    found = " and ".join(counted(count, name) for name, count in sorted(severities.items()))
    scope = f"{counted(result.rules, 'rule')}, read as {result.dialect}"
    accepted = f"; {result.accepted:,} more accepted" if result.accepted else ""
    timed = " Patterns were not timed." if result.timing is None else ""
    if result.timing and (left := len(result.timing.unmeasured)):
        timed = f" Not timed: {left:,} of {counted(result.timing.patterns, 'pattern')}."
    style = "bold green" if result.passed else "bold red"
    yield text(f"{found or 'No findings'} in {scope}{accepted}.{timed}", style)
