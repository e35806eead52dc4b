"""Several engines or rule sets on the same traffic, as tables."""

from collections.abc import Iterator

from wafsim.analysis.comparison import Comparison, EngineVerdict, have_same_rules, rule_set_title
from wafsim.analysis.summary import Summary
from wafsim.cli.layout import Section, new_table, request_line, text, titled
from wafsim.model.display import counted
from wafsim.model.durations import duration

_DISAGREEMENTS_SHOWN = 1000


def comparison_sections(summary: Summary, comparison: Comparison, top: int) -> Iterator[Section]:
    names = [f"{engine.name} {engine.version}" for engine in comparison.engines]
    same_rules = have_same_rules(comparison.engines)
    if not same_rules:
        names = [f"{rule_set_title(each.rule_set)} ({each.name})" for each in comparison.engines]
    if len(set(names)) < len(names):
        names = [f"{number}: {name}" for number, name in enumerate(names, 1)]
    noun = "engine" if same_rules else "rule set"
    yield _engines(summary.requests, comparison, names, noun)
    yield _rules(comparison, names, top)
    most = max(top, _DISAGREEMENTS_SHOWN) if same_rules else top
    yield _disagreements(comparison, names, most, same_rules)


def _engines(requests: int, comparison: Comparison, names: list[str], noun: str) -> Section:
    yield text(f"{counted(requests, 'request')} through {counted(len(names), noun)}", "bold")
    has_costs = any(engine.cost for engine in comparison.engines)
    costs = ("Basis", ">Mean", ">p50", ">p99", ">Max") if has_costs else ()
    has_labels = any(engine.labels for engine in comparison.engines)
    labelled = (">Benign blocked", ">Attacks blocked") if has_labels else ()
    table = new_table(noun.capitalize(), ">Matched", ">Blocked", ">Unfinished", *labelled, *costs)
    for name, engine in zip(names, comparison.engines, strict=True):
        cells = [name, *(f"{n:,}" for n in (engine.matched, engine.blocked, engine.unfinished))]
        if labels := engine.labels:
            cells.append(f"{labels.benign_blocked:,} of {labels.benign:,}")
            cells.append(f"{labels.attacks_blocked:,} of {labels.attacks:,}")
        elif has_labels:
            cells += ["", ""]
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
