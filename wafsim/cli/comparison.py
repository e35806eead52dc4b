"""Several engines on the same traffic, as tables."""

from collections.abc import Iterator

from wafsim.analysis.comparison import Comparison, EngineVerdict
from wafsim.analysis.summary import Summary
from wafsim.cli.layout import Section, duration, new_table, request_line, text, titled
from wafsim.model.display import counted

_DISAGREEMENTS_SHOWN = 1000


def comparison_sections(summary: Summary, comparison: Comparison, top: int) -> Iterator[Section]:
    names = [f"{engine.name} {engine.version}" for engine in comparison.engines]
    if len(set(names)) < len(names):
        names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    yield _engines(summary.requests, comparison, names)
    yield _rules(comparison, names, top)
    yield _disagreements(comparison, names, max(top, _DISAGREEMENTS_SHOWN))


def _engines(requests: int, comparison: Comparison, names: list[str]) -> Section:
    yield text(f"{counted(requests, 'request')} through {len(names)} engines", "bold")
    has_costs = any(engine.cost for engine in comparison.engines)
    costs = ("Basis", ">Mean", ">p50", ">p99", ">Max") if has_costs else ()
    table = new_table("Engine", ">Matched", ">Blocked", ">Unfinished", *costs)
    for name, engine in zip(names, comparison.engines, strict=True):
        cells = [name, *(f"{n:,}" for n in (engine.matched, engine.blocked, engine.unfinished))]
        if cost := engine.cost:
            times = (cost.mean_ns, cost.p50_ns, cost.p99_ns, cost.max_ns)
            cells += [cost.basis, *map(duration, times)]
        table.add_row(*map(text, cells))
    yield table
    for name, engine in zip(names, comparison.engines, strict=True):
        meaning = engine.cost.meaning if engine.cost else None
        if described := "; ".join(filter(None, (meaning, engine.library))):
            yield text(f"{name}: {described}.", "dim")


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


def _disagreements(comparison: Comparison, names: list[str], most: int) -> Section:
    rows = comparison.disagreements
    if not rows:
        yield text("The engines agree on every request: the same blocks, the same rules.", "bold")
        return
    table = new_table("Id", "Request", *names)
    for row in rows[:most]:
        shared = set.intersection(*(set(verdict.rules) for verdict in row.verdicts))
        cells = [_verdict(verdict, shared) for verdict in row.verdicts]
        table.add_row(*map(text, (row.id[:60], request_line(row.method, row.uri), *cells)))
    title = (
        f"The engines disagree on {counted(len(rows), 'request')}, "
        f"and on whether to block {comparison.blocked_differently:,} of them"
    )
    yield from titled(title, table, len(rows) - most)
    yield text("Rules that every engine logged are left out.", "dim")


def _verdict(verdict: EngineVerdict, shared: set[str]) -> str:
    if verdict.status != "finished":
        return verdict.status
    own = [rule for rule in verdict.rules if rule not in shared]
    return " ".join(("blocked" if verdict.blocked else "allowed", *own))
