"""A copy of a run with every time as it would be on a target, so that any analysis can read it."""

import json
import math
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from wafsim.analysis.rescaling import Rescaling, rescaling
from wafsim.analysis.work_classes import BOOKKEEPING, step_classes
from wafsim.hardware.target import Target
from wafsim.model import script_figures
from wafsim.model.errors import WafsimError
from wafsim.runs import schema
from wafsim.runs.run import Run

_SCRIPT_TIMES = (
    *script_figures.PARTS,
    script_figures.WITH_NEW_VMS,
    script_figures.SOURCE_COMPILING,
)


@dataclass(frozen=True, slots=True)
class FactorRange:
    factor: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class HardwareSummary:
    """The target's times are `factor` times the run's, within `low` to `high`, and `crowding` times
    that again when all its threads are busy. `by_class` says whether it has a speed for each class.
    `compared` has the factor of each run of a comparison.
    """

    name: str
    description: str
    speed_basis: str
    by_class: bool
    factor: float
    low: float
    high: float
    crowding: float
    mean_low_ns: int
    mean_high_ns: int
    compared: list[FactorRange]


@dataclass(frozen=True, slots=True)
class TargetView:
    """Without `hardware`, the `runs` are as they were made."""

    runs: Sequence[Run]
    hardware: HardwareSummary | None = None
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()


@contextmanager
def on_target(runs: Sequence[Run], target: Target | None) -> Iterator[TargetView]:
    """In the copies, rules and what is outside them still add up to the requests' total."""
    if target is None:
        yield TargetView(runs)
    elif not any(run.timed.requests for run in runs):
        warning = f"The run has no costs, so nothing is rescaled to {target.name}."
        yield TargetView(runs, warnings=[warning])
    else:
        scales = [rescaling(run, target) for run in runs]
        with ExitStack() as stack:
            yield TargetView(
                [
                    stack.enter_context(_rescaled(run, target, scale))
                    for run, scale in zip(runs, scales, strict=True)
                ],
                _summary(runs[0], target, scales),
                list(dict.fromkeys(note for scale in scales for note in scale.notes)),
                list(dict.fromkeys(warning for scale in scales for warning in scale.warnings)),
            )


def rules_on_target(run: Run, target: Target) -> TargetView:
    """As `on_target` for a run with costs, but the copy has only the totals, and no requests. So
    it is quick at any size.
    """
    scale, copy = rescaling(run, target), sqlite3.connect(":memory:")
    copy.executescript(schema.CREATE)
    for table in ("facts", "rules", "work", "errors"):
        if rows := list(run.query(f"SELECT * FROM {table} ORDER BY rowid")):
            copy.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
    total_ns = _rescale_work(copy, run, scale)
    _rescale_errors(copy, run, scale)
    _rescale_facts(copy, run, target, total_ns)
    totals = Run(copy)
    totals.timed = run.timed._replace(total_ns=total_ns)
    return TargetView([totals], _summary(run, target, [scale]), scale.notes, scale.warnings)


def _summary(run: Run, target: Target, scales: Sequence[Rescaling]) -> HardwareSummary:
    own, mean_ns = scales[0], run.timed.total_ns / (run.timed.requests or 1)
    return HardwareSummary(
        target.name,
        target.description,
        target.speed_basis,
        not target.speed.is_one_figure,
        own.factor,
        own.low,
        own.high,
        target.crowding,
        round(mean_ns * own.low),
        round(mean_ns * own.high),
        [FactorRange(each.factor, each.low, each.high) for each in scales] if scales[1:] else [],
    )


@contextmanager
def _rescaled(run: Run, target: Target, scale: Rescaling) -> Iterator[Run]:
    with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
        run.save(path := Path(folder, "rescaled.wafsim"))
        try:
            with closing(sqlite3.connect(path)) as copy, copy:
                copy.execute("PRAGMA journal_mode = OFF")
                total_ns = _rescale_work(copy, run, scale)
                _rescale_requests(copy, run, scale, total_ns)
                _rescale_errors(copy, run, scale)
                _rescale_figures(copy, run, scale)
                _rescale_facts(copy, run, target, total_ns)
        except sqlite3.OperationalError as error:
            raise WafsimError(f"cannot rescale the run in a temporary file: {error}") from None
        with closing(Run.open(path)) as rescaled:
            yield rescaled


class _Shares:
    """Deals out a whole number by weights that come one at a time, with none of it lost."""

    def __init__(self, total: int, all_weights: int) -> None:
        self._total, self._all_weights = total, all_weights or 1
        self._weights = self._dealt = 0

    def next(self, weight: int) -> int:
        self._weights += weight
        before, self._dealt = self._dealt, self._total * self._weights // self._all_weights
        return self._dealt - before


def _rescale_work(copy: sqlite3.Connection, run: Run, scale: Rescaling) -> int:
    """Returns the new total. A rule's is rounded as a whole, so that one factor keeps the order."""
    factors, engine = scale.class_factors, run.facts.engine.name
    rows: dict[str | None, list[tuple[int, str, int]]] = {}
    for row, rule, step, ns in run.query("SELECT rowid, rule, step, ns FROM work"):
        rows.setdefault(rule, []).append((row, step, ns))
    unexplained, total = run.timed.total_ns, 0
    for rule, own in rows.items():
        by_step, whole = {}, factors[BOOKKEEPING]
        if rule is not None:
            classes, cost = step_classes(run.rules[rule], engine), run.totals.rules[rule]
            transforming, operating = factors[classes.transformations], factors[classes.operator]
            inspecting = transforming * cost.transforming.ns + operating * cost.operator.ns
            variable = inspecting / (cost.transforming.ns + cost.operator.ns or 1)
            by_step = {"transformation": transforming, "operator": operating, "variable": variable}
            whole = scale.rule_factors[rule]
        times = {row: round(ns * by_step.get(step, factors[BOOKKEEPING])) for row, step, ns in own}
        # Variables repeat the time of other steps.
        steps = {row: ns for row, step, ns in own if step != "variable"}
        after = round(sum(steps.values()) * whole)
        weights = {row: times[row] or min(ns, 1) for row, ns in steps.items()}
        shares = _Shares(after, sum(weights.values()))
        times |= {row: shares.next(weight) for row, weight in weights.items()}
        _update(copy, "work SET ns = ?2 WHERE rowid = ?1", times.items())
        unexplained, total = unexplained - sum(steps.values()), total + after
    return total + round(unexplained * factors[BOOKKEEPING])


def _rescale_requests(copy: sqlite3.Connection, run: Run, scale: Rescaling, total_ns: int) -> None:
    """A request whose cost is known by rule, as the slowest ones' is, follows its own rules.

    What is dealt out is each request's part of the total: its cost times its weight.
    """
    known: dict[int, int] = {}
    others_ns = run.timed.total_ns
    if run.facts.sampling:
        others_ns = run.value("SELECT sum(CAST(cost_ns * weight AS INTEGER)) FROM requests")
    vectors = "cost_vectors JOIN requests ON number = request WHERE cost_ns NOT NULL"
    for number, cost_ns, weight, text in run.query(
        f"SELECT number, cost_ns, weight, json FROM {vectors}"
    ):
        before: Mapping[str, int] = json.loads(text)
        after = {r: round(ns * scale.rule_factors.get(r, scale.factor)) for r, ns in before.items()}
        outside = max(0, cost_ns - sum(before.values())) * scale.class_factors[BOOKKEEPING]
        known[number] = round((sum(after.values()) + round(outside)) * weight)
        others_ns -= int(cost_ns * weight)
        _update(
            copy, "cost_vectors SET json = ?2 WHERE request = ?1", [(number, json.dumps(after))]
        )
    known_ns = sum(known.values())
    if not others_ns or known_ns > total_ns:
        known_total = round(total_ns - others_ns * scale.factor)
    else:
        known_total = known_ns
    of_known, of_others = _Shares(known_total, known_ns), _Shares(total_ns - known_total, others_ns)

    def rescaled(number: int, cost_ns: int, weight: float) -> int:
        if number in known:
            return round(of_known.next(known[number]) / weight)
        return round(of_others.next(int(cost_ns * weight)) / weight)

    copy.create_function("rescaled", 3, rescaled)
    # Making the index anew is much faster than keeping it up to date.
    copy.execute("DROP INDEX IF EXISTS requests_by_cost")
    copy.execute(
        "UPDATE requests SET cost_ns = rescaled(number, cost_ns, weight) WHERE cost_ns NOT NULL"
    )
    copy.execute("CREATE INDEX requests_by_cost ON requests (cost_ns)")


def _rescale_errors(copy: sqlite3.Connection, run: Run, scale: Rescaling) -> None:
    def rescaled(rule: str, error_ns: int) -> int:
        added_ns = scale.rule_errors.get(rule, 0) * run.totals.rules[rule].total_ns
        return round(math.hypot(error_ns, added_ns) * scale.rule_factors[rule])

    errors = ((rule, rescaled(rule, ns)) for rule, ns in run.errors.items())
    _update(copy, "errors SET ns = ?2 WHERE rule = ?1", errors)


def _rescale_figures(copy: sqlite3.Connection, run: Run, scale: Rescaling) -> None:
    figures, factors = run.totals.figures, scale.class_factors
    times = {
        name: round(ns * factors[BOOKKEEPING])
        for name, ns in figures.items()
        if name.partition(":")[0].endswith("_ns")
    }
    for script, own in script_figures.figures_by_script(figures).items():
        times |= script.named(
            {name: round(own[name] * factors["script"]) for name in _SCRIPT_TIMES}
        )
    _update(copy, "figures SET value = ?2 WHERE name = ?1", times.items())


def _rescale_facts(copy: sqlite3.Connection, run: Run, target: Target, total_ns: int) -> None:
    meaning = f"{run.facts.engine.cost_meaning}; rescaled to {target.name}"
    engine = replace(run.facts.engine, basis="modeled", cost_meaning=meaning)
    facts = {"engine": asdict(engine)}
    if run.facts.sampling:
        facts["sampling"] = asdict(replace(run.facts.sampling, total_ns=total_ns))
    rows = ((name, json.dumps(value)) for name, value in facts.items())
    _update(copy, "facts SET json = ?2 WHERE name = ?1", rows)


def _update(copy: sqlite3.Connection, change: str, rows: Iterable[tuple[object, object]]) -> None:
    """An older run lacks some tables, and then has no rows for them."""
    if rows := list(rows):
        copy.executemany(f"UPDATE {change}", rows)
