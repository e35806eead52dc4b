"""The parts of one rule's screen."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from rich.table import Table
from rich.text import Text

from wafsim.analysis.rule_profile import RuleTime, WorkRow
from wafsim.model.display import counted
from wafsim.model.durations import duration
from wafsim.reports.rank_words import rank_range, share_with_margin
from wafsim.terminal.advice import dearer_sentences, slowing_sentences
from wafsim.terminal.explain_rule import match_sections
from wafsim.terminal.layout import Section, new_table, remarks, text
from wafsim.terminal.plot import Axis, Series, plot
from wafsim.tui.bars import bar, legend, step_times
from wafsim.tui.highlighting import highlighted_source
from wafsim.tui.sizes import round_duration, size
from wafsim.workflows.exploring.rule import RuleSheet

_VARIABLES = 8
_BAR_WIDTH = 12
_ROOM_FOR_BARS = 66
_LONGEST_NAME = 60
_PLOT_HEIGHT = 12


def story_sections(
    sheet: RuleSheet, is_off: bool, width: int, figures: Iterable[Section]
) -> Iterator[Section]:
    """With the `figures`, where those have no room beside it."""
    yield _headline(sheet, is_off, width)
    yield _advice(sheet)
    yield remarks("Why it did nothing", sheet.idle, "yellow")
    yield highlighted_source(sheet.source, sheet.rule.file, sheet.is_seclang)
    yield from figures
    if sheet.matches:
        yield from match_sections(sheet.matches)


def figure_sections(sheet: RuleSheet, width: int) -> Iterator[Section]:
    if sheet.cost:
        bar_width = _BAR_WIDTH if width >= _ROOM_FOR_BARS else 0
        yield _work("Variable", ">Values", sheet.cost.variables, _VARIABLES, bar_width)
        yield _work("Transformation", ">Calls", sheet.cost.transformations, None, bar_width)
    if sheet.points:
        yield _against_size(sheet, width)


def _headline(sheet: RuleSheet, is_off: bool, width: int) -> Section:
    rule = sheet.rule
    yield text(f"Rule {rule.id}" + (f": {rule.message}" if rule.message else ""), "bold")
    yield text(f"{PurePath(rule.file).name}:{rule.line} · phase {rule.phase}", "dim")
    if is_off:
        yield text("Switched off in Rules and Capacity. These figures are the run's.", "yellow")
    if sheet.cost:
        yield from _cost(sheet.cost, width)


def _cost(cost: RuleTime, width: int) -> Section:
    row = cost.figures
    rank = rank_range(row) if row.rank_best else f"{cost.rank:,}"
    yield Text.assemble(
        (f"{duration(row.mean_ns or 0)} a request", "bold"),
        f" · {share_with_margin(row)} of all · rank {rank} of {cost.ranked:,}",
    )
    if steps := step_times(row):
        yield bar(1, min(width, 72), steps)
        yield legend(steps)


def _advice(sheet: RuleSheet) -> Section:
    advice = sheet.advice
    if advice is None:
        yield text("Looking for the cause…", "dim")
        return
    table = Table.grid(padding=(0, 2))
    if advice.why:
        table.add_row(Text("Why", "bold cyan"), text(" ".join(advice.why)))
    if dearer := dearer_sentences(advice):
        table.add_row(Text("Also", "bold cyan"), text(" ".join(dearer)))
    if slowing := slowing_sentences(advice):
        table.add_row(Text("Slows", "bold yellow"), text(" ".join(slowing)))
    if advice.fixes:
        fix = advice.fixes[0]
        gain = text(f"{fix.title}, for about {fix.saving.share:.1%} of all the time. ")
        risk = text(fix.risk, "yellow" if fix.losses.matches else "")
        choices = "it" if len(advice.fixes) == 1 else f"it, or another of {len(advice.fixes)}"
        key = Text.assemble(" Press ", ("f", "bold yellow"), f" to try {choices}.")
        table.add_row(Text("Fix", "bold green"), Text.assemble(gain, risk, key))
    elif advice.no_fix:
        table.add_row(Text("Fix", "bold dim"), text(advice.no_fix, "dim"))
    if table.rows:
        table.columns[0].no_wrap, table.columns[1].overflow = True, "fold"
        yield table


def _work(
    name: str, calls: str, rows: Sequence[WorkRow], most: int | None, bar_width: int
) -> Section:
    """Their shares are of the rule's time. Names fold, since they differ at their ends."""
    if not rows:
        return
    table = new_table(name, ">Share", "", calls, ">Bytes")
    table.columns[2].min_width = bar_width
    for row in rows[:most]:
        table.add_row(
            text(row.name[:_LONGEST_NAME] + "…" * (len(row.name) > _LONGEST_NAME)),
            text(f"{row.share:.0%}" if row.share >= 0.005 else "<1%"),
            bar(row.total_ns / (rows[0].total_ns or 1), bar_width) if bar_width else Text(),
            text(f"{row.calls:,}"),
            text(size(row.size)),
        )
    yield table
    if most and rows[most:]:
        rest = sum(row.share for row in rows[most:])
        yield text(f"{counted(len(rows) - most, 'other')}: {rest:.0%}", "dim")


def _against_size(sheet: RuleSheet, width: int) -> Section:
    whose = "response" if sheet.reads_responses else "request"
    yield text(f"Its cost against the size of the {whose}", "bold")
    points = [(max(length, 1), ns) for length, ns in sheet.points]
    axes = Axis(size, is_log=True), Axis(round_duration, is_log=True)
    yield from plot([Series("", points, "cyan", "dots")], (width, _PLOT_HEIGHT), *axes)
    if sheet.known < sheet.timed:
        kept = f"{sheet.known:,} of {sheet.timed:,} requests: a uniform sample, and the slowest."
        yield text(kept, "dim")
