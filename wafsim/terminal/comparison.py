"""Several engines or rule sets on the same traffic, as tables."""

from collections.abc import Iterator

from wafsim.analysis.comparison import (
    Comparison,
    EngineColumn,
    EngineVerdict,
    have_same_rules,
    rule_set_title,
)
from wafsim.analysis.summary import Summary
from wafsim.model.display import counted
from wafsim.model.durations import duration
from wafsim.terminal.hardware_tables import rescaling_lines
from wafsim.terminal.layout import Section, new_table, request_line, text, titled

_DISAGREEMENTS_SHOWN = 1000


def comparison_sections(
    summary: Summary, comparison: Comparison, top: int, is_wide: bool
) -> Iterator[Section]:
    names = [f"{engine.name} {engine.version}" for engine in comparison.engines]
    same_rules = have_same_rules(comparison.engines)
    if not same_rules:
        names = [f"{rule_set_title(each.rule_set)} ({each.name})" for each in comparison.engines]
    if len(set(names)) < len(names):
        names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    noun = "engine" if same_rules else "rule set"
    yield (
        *_engines(summary.requests, comparison, names, noun, is_wide),
        *rescaling_lines(summary.hardware),
    )
    yield _rules(comparison, names, top)
    most = max(top, _DISAGREEMENTS_SHOWN) if same_rules else top
    yield _disagreements(comparison, names, most, same_rules)


def _engines(
    requests: int, comparison: Comparison, names: list[str], noun: str, is_wide: bool
) -> Section:
    yield text(f"{counted(requests, 'request')} through {counted(len(names), noun)}", "bold")
    cells = [(_counts(engine), _costs(engine)) for engine in comparison.engines]
    tables = [[a | b for a, b in cells]] if is_wide else zip(*cells, strict=True)
    for rows in filter(any, tables):
        headings = list(dict.fromkeys(heading for row in rows for heading in row))
        table = new_table(noun.capitalize(), *headings)
        for name, row in zip(names, rows, strict=True):
            table.add_row(text(name), *(text(row.get(heading, "")) for heading in headings))
        yield table
    for name, engine in zip(names, comparison.engines, strict=True):
        meaning = engine.cost.meaning if engine.cost else None
        if described := "; ".join(filter(None, (meaning, engine.library))):
            yield text(f"{name}: {described}.", "dim")


def _counts(engine: EngineColumn) -> dict[str, str]:
    counts = {
        ">Matched": engine.matched,
        ">Blocked": engine.blocked,
        ">Unfinished": engine.unfinished,
    }
    cells = {heading: f"{count:,}" for heading, count in counts.items()}
    if labels := engine.labels:
        cells[">Benign blocked"] = f"{labels.benign_blocked:,} of {labels.benign:,}"
        cells[">Attacks blocked"] = f"{labels.attacks_blocked:,} of {labels.attacks:,}"
    return cells


def _costs(engine: EngineColumn) -> dict[str, str]:
    if (cost := engine.cost) is None:
        return {}
    times = {">Mean": cost.mean_ns, ">p50": cost.p50_ns, ">p99": cost.p99_ns, ">Max": cost.max_ns}
    basis = cost.basis + (f", sampled ±{cost.sampling.margin:.0%}" if cost.sampling else "")
    return {"Basis": basis} | {heading: duration(ns) for heading, ns in times.items()}


def _rules(comparison: Comparison, names: list[str], top: int) -> Section:
    if not comparison.rules:
        return
    table = new_table("Rule", *(f">{name}" for name in names), "Message")
    for row in comparison.rules[:top]:
        cells = [
            "" if ns is None else f"{duration(ns)} {share:6.1%}"
            for ns, share in zip(row.mean_ns, row.share, strict=True)
        ]
        table.add_row(*map(text, (row.id, *cells, row.message)))
    yield from titled("Costliest rules, per request", table, len(comparison.rules) - top)


def _disagreements(
    comparison: Comparison, names: list[str], most: int, same_rules: bool
) -> Section:
    rows = comparison.disagreements
    if not rows:
        agreed = "The engines agree on every request: the same blocks, the same rules."
        yield text(agreed if same_rules else "The rule sets block the same requests.", "bold")
        return
    table = new_table("Id", "Request", *names)
    for row in rows[:most]:
        logged = (set(verdict.rules) for verdict in row.verdicts)
        shared = set.intersection(*logged) if same_rules else set()
        cells = [_verdict(verdict, shared) for verdict in row.verdicts]
        table.add_row(*map(text, (row.id[:60], request_line(row.method, row.uri), *cells)))
    title = f"disagree on {counted(len(rows), 'request')}"
    if same_rules:
        blocks = comparison.blocked_differently
        title = f"The engines {title}, and on whether to block {blocks:,} of them"
    else:
        title = f"The rule sets {title}"
    yield from titled(title, table, len(rows) - most)
    if same_rules:
        yield text("Rules that every engine logged are left out.", "dim")


def _verdict(verdict: EngineVerdict, shared: set[str]) -> str:
    if verdict.status != "finished":
        return verdict.status
    own = [rule for rule in verdict.rules if rule not in shared]
    return " ".join(("blocked" if verdict.blocked else "allowed", *own))
