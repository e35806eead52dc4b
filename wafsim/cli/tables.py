"""A summary as tables. Every cell is a `Text`, so that traffic is never read as markup."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from wafsim.analysis.ranking import RuleRow
from wafsim.analysis.requests import BlockedRequest
from wafsim.analysis.summary import Summary
from wafsim.model.display import counted, printable

_FILE_WIDTH = 170
_WIDE = 130
_URI_SHOWN = 120


def print_summary(summary: Summary, top: int) -> None:
    is_sized = sys.stdout.isatty() or "COLUMNS" in os.environ
    console = Console(width=None if is_sized else _FILE_WIDTH, highlight=False)
    sections = (
        _headline(summary),
        _rules(summary, top, console.width >= _WIDE),
        _transformations(summary, top),
        _blocked(summary, top),
        _false_positives(summary, top),
        _expectations(summary, top),
        _remarks("Notes", summary.notes, ""),
        _remarks("Warnings", summary.warnings, "yellow"),
    )
    for number, section in enumerate(filter(None, map(list, sections))):
        if number:
            console.print()
        for part in section:
            console.print(part)


def _headline(summary: Summary) -> Iterator[RenderableType]:
    engine, cost = summary.engine, summary.cost
    counts = f"{summary.matched:,} matched a rule, {summary.blocked:,} blocked"
    for count, word in ((summary.unfinished, "unfinished"), (summary.skipped, "skipped")):
        counts += f", {count:,} {word}" if count else ""
    partial = "PARTIAL RUN. " if summary.partial else ""
    yield _text(f"{partial}{counted(summary.requests, 'request')}: {counts}", "bold")
    dialect = f", dialect {engine.dialect}" if engine.dialect else ""
    rules = counted(len(summary.rules), "rule")
    yield _text(f"Engine: {engine.name} {engine.version}{dialect}, {rules}")
    if cost:
        names = ("mean", "p50", "p95", "p99", "max")
        times = (cost.mean_ns, cost.p50_ns, cost.p95_ns, cost.p99_ns, cost.max_ns)
        listed = ", ".join(f"{name} {duration(ns)}" for name, ns in zip(names, times, strict=True))
        yield _text(f"Per request: {listed}")
        yield _text(f"Cost is {cost.basis}: {cost.meaning}.", "dim")


def _rules(summary: Summary, top: int, is_wide: bool) -> Iterator[RenderableType]:
    ranked = [row for row in summary.rules if row.total_ns]
    if not ranked or summary.cost is None:
        yield from _most_matched(summary, top)
        return
    steps = ("Targets", "Transform", "Operator", "Actions") if is_wide else ()
    table = _table(
        "Rule", ">Share", ">Per req", *(f">{step}" for step in steps), ">Matches", "Detail"
    )
    for row in ranked[:top]:
        times = (row.targets_ns, row.transform_ns, row.operator_ns, row.action_ns)
        shares = [(ns or 0) / (row.total_ns or 1) for ns in times]
        split = [f"{share:.0%}" for share in shares] if is_wide else []
        cells = (row.id, f"{row.share:.1%}", duration(row.mean_ns or 0), *split, f"{row.matches:,}")
        causes = [] if is_wide else [_largest_step(shares)]
        causes += [f"most on {row.costliest_variable[:60]}"] if row.costliest_variable else []
        table.add_row(*map(_text, cells), _described(row, "; ".join(causes)))
    yield _text("Costliest rules", "bold")
    yield table
    total = summary.cost.total_ns or 1
    rest = sum(row.total_ns or 0 for row in ranked[top:])
    others = f"{counted(len(ranked) - top, 'more rule')}: {rest / total:.1%}. " if rest else ""
    outside = ", ".join(
        f"{name} {ns / total:.1%}" for name, ns in summary.cost.outside_rules.items()
    )
    yield _text(f"{others}Outside rules: {outside}.", "dim")


def _largest_step(shares: list[float]) -> str:
    share, step = max(
        zip(shares, ("targets", "transformations", "operator", "actions"), strict=True)
    )
    return f"{share:.0%} {step}"


def _most_matched(summary: Summary, top: int) -> Iterator[RenderableType]:
    if rows := [row for row in summary.rules if row.matches and row.logs]:
        table = _table("Rule", ">Matches", "Detail")
        for row in rows[:top]:
            table.add_row(_text(row.id), _text(f"{row.matches:,}"), _described(row))
        yield from _titled("Most matched rules", table, len(rows) - top)


def _transformations(summary: Summary, top: int) -> Iterator[RenderableType]:
    if rows := summary.transformations:
        table = _table("Transformation", ">Share", ">Calls", ">Bytes", ">Time")
        for row in rows[:top]:
            cells = (f"{row.share:.1%}", f"{row.calls:,}", f"{row.bytes:,}", duration(row.total_ns))
            table.add_row(*map(_text, (row.name, *cells)))
        yield from _titled("Costliest transformations", table, len(rows) - top)


def _blocked(summary: Summary, top: int) -> Iterator[RenderableType]:
    rows = summary.blocked_requests[:top]
    if not rows:
        return
    labelled = any(row.label for row in rows)
    table = _table("Id", *(["Label"] if labelled else []), "Request", "Rules")
    for row in rows:
        uri = row.uri if len(row.uri) <= _URI_SHOWN else row.uri[:_URI_SHOWN] + "..."
        label = [row.label or ""] if labelled else []
        table.add_row(*map(_text, (row.id[:60], *label, f"{row.method} {uri}", _rule_list(row))))
    yield from _titled("Blocked requests", table, summary.blocked - len(rows))
    if any(row.on_assumptions for row in rows):
        yield _text("? matched a part of the request that the recording does not hold.", "dim")


def _rule_list(row: BlockedRequest) -> str:
    rules = [rule + "?" * (rule in row.on_assumptions) for rule in row.rules]
    return " ".join(rules if row.blocking_rule else [*rules, "(body limit)"])


def _false_positives(summary: Summary, top: int) -> Iterator[RenderableType]:
    labels = summary.labels
    if labels is None:
        return
    yield _text("False positives" if labels.benign else "Labelled traffic", "bold")
    if labels.benign:
        doubtful = labels.benign_blocked_on_assumptions
        more = f", and {doubtful:,} more on parts that were not recorded" if doubtful else ""
        yield _text(
            f"Benign requests blocked: {labels.benign_blocked:,} of {labels.benign:,}{more}."
        )
    if labels.attacks:
        yield _text(f"Attacks blocked: {labels.attacks_blocked:,} of {labels.attacks:,}.")
    rows = sorted((r for r in summary.rules if r.false_positives), key=lambda r: -r.false_positives)
    if rows:
        table = _table("Rule", ">Benign matched", "Detail")
        for row in rows[:top]:
            table.add_row(_text(row.id), _text(f"{row.false_positives:,}"), _described(row))
        yield from _titled("", table, len(rows) - top)


def _expectations(summary: Summary, top: int) -> Iterator[RenderableType]:
    result = summary.expectations
    if result.passed or result.failed:
        counts = f"Expectations: {result.passed:,} passed, {result.failed:,} failed"
        yield _text(counts, "bold red" if result.failed else "bold")
    if result.failures:
        table = _table("Id", "Should have matched", "Should not have matched")
        for row in result.failures[:top]:
            table.add_row(*map(_text, (row.id, " ".join(row.missing), " ".join(row.unexpected))))
        yield from _titled("", table, result.failed - top)


def _remarks(title: str, sentences: Sequence[str], style: str) -> Iterator[RenderableType]:
    if sentences:
        yield _text(title, f"bold {style}")
        bullets = Table.grid(padding=(0, 1))
        bullets.add_column()
        bullets.add_column(overflow="fold")
        for sentence in sentences:
            bullets.add_row(_text("-"), _text(sentence, style))
        yield bullets


def _table(*headings: str) -> Table:
    """A heading that starts with > is over numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        if heading.startswith(">"):
            table.add_column(heading[1:], justify="right", no_wrap=True)
        else:
            table.add_column(heading, overflow="fold", no_wrap=heading in ("Rule", "Label"))
    return table


def _titled(title: str, table: Table, left_out: int) -> Iterable[RenderableType]:
    if title:
        yield _text(title, "bold")
    yield table
    if left_out > 0:
        yield _text(f"... and {left_out:,} more (--top N).", "dim")


def _described(row: RuleRow, remark: str = "") -> Text:
    place = f"{os.path.basename(row.file)}:{row.line}" + (f"  {remark}" if remark else "")
    lines = [_text(row.message)] if row.message else []
    return Text("\n").join([*lines, _text(place, "dim")])


def _text(content: str, style: str = "") -> Text:
    return Text(printable(content), style)


def duration(ns: int) -> str:
    for size, unit in ((10**9, "s"), (10**6, "ms"), (10**3, "µs")):
        if ns >= size:
            return f"{ns / size:.{2 if ns < 10 * size else 1 if ns < 100 * size else 0}f} {unit}"
    return f"{ns} ns"
