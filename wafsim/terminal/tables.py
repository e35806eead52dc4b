"""A summary as tables."""

import os
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from wafsim.analysis.ranking import RuleRow
from wafsim.analysis.requests import BlockedRequest
from wafsim.analysis.summary import Summary
from wafsim.model.display import counted
from wafsim.model.durations import duration
from wafsim.reports.rank_words import rank_range, share_with_margin
from wafsim.terminal.comparison import comparison_sections
from wafsim.terminal.hardware_tables import rescaling_lines
from wafsim.terminal.layout import (
    new_console,
    new_table,
    print_sections,
    remarks,
    request_line,
    text,
    titled,
)
from wafsim.terminal.lua_vm import lua_vm_section
from wafsim.terminal.match_groups import group_sections, label_lines
from wafsim.terminal.openapi import openapi_sections
from wafsim.terminal.production import production_section

_WIDE = 130
_STEADY_SPEED = 0.1


def print_summary(summary: Summary, top: int) -> None:
    console = new_console()
    is_wide = console.width >= _WIDE
    findings = (
        _headline(summary),
        _rules(summary, top, is_wide),
        _transformations(summary, top),
        lua_vm_section(summary.lua_vm),
        _blocked(summary, top),
        _false_positives(summary, top),
        *group_sections(summary.false_positive_groups, summary.suspected, top),
        *openapi_sections(summary.openapi, top),
        _next_steps(summary),
    )
    sections = (
        *(
            comparison_sections(summary, summary.comparison, top, is_wide)
            if summary.comparison
            else findings
        ),
        production_section(summary.production, top),
        _expectations(summary, top),
        remarks("Notes", summary.notes, ""),
        remarks("Warnings", summary.warnings, "yellow"),
    )
    print_sections(console, sections)


def _headline(summary: Summary) -> Iterator[RenderableType]:
    engine, cost = summary.engine, summary.cost
    counts = f"{summary.matched:,} matched a rule, {summary.blocked:,} blocked"
    if summary.blocked_on_assumptions:
        counts += f" ({summary.blocked_on_assumptions:,} on parts that were not recorded)"
    for count, word in ((summary.unfinished, "unfinished"), (summary.skipped, "skipped")):
        counts += f", {count:,} {word}" if count else ""
    partial = "PARTIAL RUN. " if summary.partial else ""
    yield text(f"{partial}{counted(summary.requests, 'request')}: {counts}", "bold")
    dialect = f", dialect {engine.dialect}" if engine.dialect else ""
    rules = counted(len(summary.rules), "rule")
    library = f" ({engine.library})" if engine.library else ""
    yield text(f"Engine: {engine.name} {engine.version}{library}{dialect}, {rules}")
    if cost:
        names = ("mean", "p50", "p95", "p99", "max")
        times = (cost.mean_ns, cost.p50_ns, cost.p95_ns, cost.p99_ns, cost.max_ns)
        listed = ", ".join(f"{name} {duration(ns)}" for name, ns in zip(names, times, strict=True))
        yield text(f"Per request: {listed}")
        if sample := cost.sampling:
            ends = f"{duration(cost.mean_low_ns or 0)} to {duration(cost.mean_high_ns or 0)}"
            yield text(
                f"SAMPLED: costs are from {sample.words} (mean {ends}, 95% interval). "
                f"Verdicts are of all, from the {sample.verdict_engine} engine."
            )
        yield from rescaling_lines(summary.hardware)
        variation = cost.speed_variation or 0
        unsteady = (
            f" The machine's speed varied by {variation:.0%}, so trust shares more than times."
        )
        remark = unsteady if variation > _STEADY_SPEED else ""
        yield text(f"Cost is {cost.basis}: {cost.meaning}.{remark}", "dim")


def _rules(summary: Summary, top: int, is_wide: bool) -> Iterator[RenderableType]:
    ranked = [row for row in summary.rules if row.total_ns]
    if not ranked or summary.cost is None:
        yield from _most_matched(summary, top)
        return
    has_steps = ranked[0].targets_ns is not None
    steps = ("Targets", "Transform", "Operator", "Actions") if is_wide and has_steps else ()
    ranks = [">Rank"] if ranked[0].rank_best else []
    table = new_table(
        *ranks, "Rule", ">Share", ">Per req", *(f">{step}" for step in steps), ">Matches", "Detail"
    )
    for row in ranked[:top]:
        times = (row.targets_ns, row.transform_ns, row.operator_ns, row.action_ns)
        shares = [(ns or 0) / (row.total_ns or 1) for ns in times]
        split = [f"{share:.0%}" for share in shares] if steps else []
        matches = "" if row.matches is None else f"{row.matches:,}"
        rank = [rank_range(row)] if ranks else []
        cells = (*rank, row.id, share_with_margin(row), duration(row.mean_ns or 0), *split, matches)
        causes = [_largest_step(shares)] if has_steps and not steps else []
        causes += [f"most on {row.costliest_variable[:60]}"] if row.costliest_variable else []
        table.add_row(*map(text, cells), _described(row, "; ".join(causes)))
    yield text("Costliest rules", "bold")
    yield table
    total = summary.cost.total_ns or 1
    rest = sum(row.total_ns or 0 for row in ranked[top:])
    others = f"{counted(len(ranked) - top, 'more rule')}: {rest / total:.1%}. " if rest else ""
    outside = ", ".join(
        f"{name} {ns / total:.1%}" for name, ns in summary.cost.outside_rules.items()
    )
    if footer := others + (f"Outside rules: {outside}." if outside else ""):
        yield text(footer.rstrip(), "dim")
    if ranks:
        yield text(
            "± is a 95% interval. A range of ranks is a tie: the figures cannot separate those "
            "rules.",
            "dim",
        )


def _largest_step(shares: list[float]) -> str:
    share, step = max(
        zip(shares, ("targets", "transformations", "operator", "actions"), strict=True)
    )
    return f"{share:.0%} {step}"


def _most_matched(summary: Summary, top: int) -> Iterator[RenderableType]:
    if rows := [row for row in summary.rules if row.matches and row.logs]:
        table = new_table("Rule", ">Matches", "Detail")
        for row in rows[:top]:
            table.add_row(text(row.id), text(f"{row.matches:,}"), _described(row))
        yield from titled("Most matched rules", table, len(rows) - top)


def _transformations(summary: Summary, top: int) -> Iterator[RenderableType]:
    if rows := summary.transformations:
        table = new_table("Transformation", ">Share", ">Calls", ">Bytes", ">Time")
        for row in rows[:top]:
            cells = (f"{row.share:.1%}", f"{row.calls:,}", f"{row.bytes:,}", duration(row.total_ns))
            table.add_row(*map(text, (row.name, *cells)))
        yield from titled("Costliest transformations", table, len(rows) - top)


def _blocked(summary: Summary, top: int) -> Iterator[RenderableType]:
    rows = summary.blocked_requests[:top]
    if not rows:
        return
    labelled = any(row.label for row in rows)
    table = new_table("Id", *(["Label"] if labelled else []), "Request", "Rules")
    for row in rows:
        label = [row.label or ""] if labelled else []
        table.add_row(
            *map(text, (row.id[:60], *label, request_line(row.method, row.uri), _rule_list(row)))
        )
    yield from titled("Blocked requests", table, summary.blocked - len(rows))
    if any(row.on_assumptions for row in rows):
        yield text("? matched a part of the request that the recording does not hold.", "dim")


def _rule_list(row: BlockedRequest) -> str:
    rules = [rule + "?" * (rule in row.on_assumptions) for rule in row.rules]
    return " ".join(rules if row.blocking_rule else [*rules, "(body limit)"])


def _false_positives(summary: Summary, top: int) -> Iterator[RenderableType]:
    yield from label_lines(summary.labels)
    rows = sorted((r for r in summary.rules if r.false_positives), key=lambda r: -r.false_positives)
    if rows:
        table = new_table("Rule", ">Benign matched", "Detail")
        for row in rows[:top]:
            table.add_row(text(row.id), text(f"{row.false_positives:,}"), _described(row))
        yield from titled("", table, len(rows) - top)


def _next_steps(summary: Summary) -> Iterator[RenderableType]:
    groups = summary.false_positive_groups
    if groups.blocking or groups.score_only or summary.suspected.groups:
        yield text(
            "'wafsim false-positives' finds every matched variable and compares paranoia levels, "
            "'wafsim explain' shows why a request matched, and 'wafsim tune' writes exclusions.",
            "dim",
        )


def _expectations(summary: Summary, top: int) -> Iterator[RenderableType]:
    result = summary.expectations
    if result.passed or result.failed:
        counts = f"Expectations: {result.passed:,} passed, {result.failed:,} failed"
        yield text(counts, "bold red" if result.failed else "bold")
    if result.failures:
        table = new_table("Id", "Should have matched", "Should not have matched")
        for row in result.failures[:top]:
            table.add_row(*map(text, (row.id, " ".join(row.missing), " ".join(row.unexpected))))
        yield from titled("", table, result.failed - top)


def _described(row: RuleRow, remark: str = "") -> Text:
    place = f"{os.path.basename(row.file)}:{row.line}" + (f"  {remark}" if remark else "")
    lines = [text(row.message)] if row.message else []
    return Text("\n").join([*lines, text(place, "dim")])
