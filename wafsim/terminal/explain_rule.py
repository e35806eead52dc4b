"""The explanation of a rule, as text."""

from collections.abc import Iterator

from rich.table import Table

from wafsim.analysis.rescaled_run import HardwareSummary
from wafsim.analysis.rule_profile import RuleTime, Slowest, WorkRow
from wafsim.model.display import counted
from wafsim.model.durations import duration
from wafsim.terminal.advice import fixes_section, influence_sections, why_section
from wafsim.terminal.explain_matches import match_table
from wafsim.terminal.hardware_tables import rescaling_lines
from wafsim.terminal.layout import (
    Section,
    new_table,
    one_line,
    remarks,
    request_line,
    text,
    titled,
)
from wafsim.workflows.explaining.rule import Example, Matches, RuleExplanation

# What a step's calls and size count.
_UNITS = {"targets": ("link", "value"), "actions": ("action", None)}


def rule_sections(
    found: RuleExplanation, top: int, hardware: HardwareSummary | None = None
) -> Iterator[Section]:
    yield _headline(found)
    yield map(text, found.source)
    changed = [f"{aspect}: {' '.join(words)}" for aspect, words in found.in_effect.items()]
    yield remarks("As directives elsewhere leave it", changed, "")
    yield remarks("Why it did nothing", found.idle, "yellow")
    if found.cost:
        yield _time(found.cost)
        yield rescaling_lines(hardware)
        yield why_section(found.advice)
        yield from influence_sections(found.advice)
        yield _variables(found.cost.variables, top)
    if found.slowest and found.slowest.requests:
        yield _slowest(found.slowest)
    yield from match_sections(found.matches)
    yield fixes_section(found.advice)
    yield remarks("Notes", found.notes, "")


def match_sections(matches: Matches) -> Iterator[Section]:
    yield _matches(matches)
    yield from map(_example, matches.examples)


def _headline(found: RuleExplanation) -> Section:
    rule = found.rule
    yield text(f"Rule {rule.id}" + (f": {rule.message}" if rule.message else ""), "bold")
    facts = [f"{rule.file}:{rule.line}"] * bool(rule.file) + [f"phase {rule.phase}"]
    if found.evaluations:
        facts.append(f"ran {'about ' * found.is_sampled}{counted(found.evaluations, 'time')}")
    elif found.evaluations == 0:
        facts.append("did not run in the sample" if found.is_sampled else "never ran")
    yield text(", ".join(facts))


def _time(cost: RuleTime) -> Section:
    row = cost.figures
    share = f"{row.share:.2%} of all"
    if row.share_low is not None:
        share += f" (95% interval {row.share_low:.2%} to {row.share_high:.2%})"
    rank = f"rank {cost.rank:,} of {cost.ranked:,}"
    if row.rank_best != row.rank_worst:
        rank += f" (tied from {row.rank_best:,} to {row.rank_worst:,})"
    yield text(f"Cost: {duration(row.mean_ns or 0)} a request, {share}, {rank}", "bold")
    yield text(f"It is {cost.basis}: {cost.meaning}.", "dim")
    if row.targets_ns is None:
        return
    table = new_table("Step", ">Share", ">Total", "Work")
    for step in cost.steps:
        if step.total_ns or step.calls:
            _add_work(table, step.name, step, *_UNITS.get(step.name, ("call", "byte")))
        for each in cost.transformations if step.name == "transformations" else ():
            _add_work(table, f"  {each.name}", each, "call", "byte")
    yield table


def _variables(variables: list[WorkRow], top: int) -> Section:
    if variables:
        table = new_table("Variable", ">Share", ">Total", "Work")
        for row in variables[:top]:
            _add_work(table, row.name[:100], row, "value", "byte")
        title = "Time of the transformations and the operator, by variable"
        yield from titled(title, table, len(variables) - top)


def _add_work(table: Table, name: str, row: WorkRow, calls: str, size: str | None) -> None:
    work = counted(row.calls, calls) + (f", {counted(row.size, size)}" if size else "")
    cells = name, f"{row.share:.0%}", duration(row.total_ns), work if row.calls else ""
    table.add_row(*map(text, cells))


def _slowest(slowest: Slowest) -> Section:
    table = new_table("Id", ">This rule", ">All rules", "Request")
    for row in slowest.requests:
        times = duration(row.rule_ns), duration(row.request_ns)
        table.add_row(
            *map(text, (row.id[:60], *times)), one_line(request_line(row.method, row.uri))
        )
    if slowest.known >= slowest.timed:
        yield from titled(f"Its slowest requests, of all {slowest.timed:,}", table, 0)
        return
    title = f"Its slowest requests, of the {slowest.known:,} whose cost by rule was kept"
    yield from titled(title, table, 0)
    yield text(
        f"Those are a uniform sample of {slowest.sampled:,} from {slowest.timed:,}, and the "
        "slowest as a whole. This rule may have taken longer on another.",
        "dim",
    )


def _matches(matches: Matches) -> Section:
    all_of = matches.recorded
    if matches.requests is None:
        yield text("Matches: unknown, because this run shows only rules that log.", "bold")
    elif not all_of.requests:
        silent = "; it neither logs nor scores, so the run keeps no details" * bool(
            matches.requests
        )
        yield text(f"Matches: {counted(matches.requests, 'request')}{silent}.", "bold")
    else:
        labels = {"benign": all_of.benign, "attack": all_of.attack, "unlabelled": all_of.unlabelled}
        listed = ", ".join(f"{n:,} {label}" for label, n in labels.items() if n)
        count = counted(all_of.requests, "request")
        yield text(f"Matches: {count} ({listed}), of which {all_of.blocked:,} blocked", "bold")
    if all_of.on_assumptions:
        yield text(
            f"In {all_of.on_assumptions:,}, it matched a part that was not recorded.", "yellow"
        )
    if matches.variables:
        table = new_table("Variable", ">Requests", ">Benign", ">Attack", ">Unlabelled", ">Blocked")
        for row in matches.variables:
            counts = row.requests, row.benign, row.attack, row.unlabelled, row.blocked
            table.add_row(text(row.variable or "(unknown)"), *(text(f"{n:,}") for n in counts))
        yield table


def _example(example: Example) -> Section:
    facts = ", ".join(filter(None, (example.label, "blocked" if example.blocked else "allowed")))
    yield text(f"Request {example.id[:60]} ({facts}): {request_line(example.method, example.uri)}")
    yield match_table(example.match, with_steps=False)
