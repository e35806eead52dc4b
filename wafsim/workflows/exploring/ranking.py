"""The first thing that the TUI asks: the rules and transformations by cost."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from wafsim.analysis.ranking import RuleRow, TransformationRow, rank_rules, rank_transformations
from wafsim.analysis.rescaled_run import HardwareSummary, TargetView, rules_on_target
from wafsim.analysis.sums import tagged_level
from wafsim.model.rules import EngineInfo
from wafsim.runs.run import Run
from wafsim.workflows.exploring.desk import Desk


@dataclass(frozen=True, slots=True)
class Verdicts:
    """These take a pass over all requests, so a ranking comes without them first."""

    requests: int
    blocked: int
    is_labelled: bool
    false_positives: Counter[str]
    warnings: list[str]
    notes: list[str]

    @classmethod
    def of(cls, run: Run) -> "Verdicts":
        # The first ranking does not wait for these.
        from wafsim.analysis.caveats import notes_on, warnings_on
        from wafsim.analysis.false_positives import judge_labels
        from wafsim.analysis.requests import limits_hit

        requests, blocked = next(run.query("SELECT count(*), total(blocked) FROM requests"))
        labels, by_rule = judge_labels(run)
        remarks = list(warnings_on(run, limits_hit(run))), list(dict.fromkeys(notes_on(run)))
        return cls(requests, int(blocked), bool(labels and labels.benign), by_rule, *remarks)


@dataclass(frozen=True, slots=True)
class Ranking:
    """Times are on `hardware`, or on the run's host. `mean_ns` and the shares leave out the rules
    that are `switched_off`, whose part of the run's cost is `saved_share`.

    The rows lack their variables and work counts, and their false positives are in `verdicts`.
    `asked_for` is the hardware as the question named it.
    """

    engine: EngineInfo
    hardware: HardwareSummary | None
    is_partial: bool
    mean_ns: int | None
    outside_share: float | None
    switched_off: frozenset[str]
    saved_share: float
    rules: list[RuleRow]
    tags: dict[str, tuple[str, ...]]
    levels: dict[str, int | None]
    transformations: list[TransformationRow]
    hardware_warnings: Sequence[str]
    hardware_notes: Sequence[str]
    verdicts: Verdicts | None = None
    asked_for: str | None = None
    is_sampled: bool = False

    @property
    def warnings(self) -> list[str]:
        return [*self.hardware_warnings, *(self.verdicts.warnings if self.verdicts else ())]

    @property
    def notes(self) -> list[str]:
        return [*self.hardware_notes, *(self.verdicts.notes if self.verdicts else ())]


def ranking(desk: Desk, hardware: str | None, switched_off: frozenset[str]) -> Ranking:
    """Where the verdicts are not counted yet, the ranking without them is told first."""
    found = replace(read_ranking(desk, hardware, switched_off), asked_for=hardware)

    def count() -> Verdicts:
        desk.tell(found)
        return Verdicts.of(desk.run)

    return replace(found, verdicts=desk.kept(Verdicts, count))


def read_ranking(
    desk: Desk, hardware: str | None, switched_off: frozenset[str] = frozenset()
) -> Ranking:
    def make() -> Ranking:
        return ranking_of(totals_on(desk, hardware), switched_off)

    return make() if switched_off else desk.kept((Ranking, desk.target(hardware)), make)


def totals_on(desk: Desk, hardware: str | None) -> TargetView:
    """For questions about rules. Its run may hold no requests."""
    target = desk.target(hardware)
    if target is None or not desk.run.timed.requests:
        return TargetView([desk.run])
    return desk.kept((totals_on, target), lambda: rules_on_target(desk.run, target))


def ranking_of(view: TargetView, switched_off: Collection[str] = ()) -> Ranking:
    run = view.runs[0]
    timed, total_ns = run.timed
    rows = rank_rules(run, Counter(), switched_off)
    saved_ns = sum(row.total_ns or 0 for row in rows if row.id in switched_off)
    has_outside = timed and run.facts.engine.times_rules
    return Ranking(
        run.facts.engine,
        view.hardware,
        run.facts.partial,
        round((total_ns - saved_ns) / timed) if timed else None,
        run.totals.outside_ns.total() / (total_ns - saved_ns or 1) if has_outside else None,
        frozenset(switched_off),
        saved_ns / (total_ns or 1),
        [replace(row, variables=None, work=None) for row in rows],
        {rule.id: rule.tags for rule in run.rules.values()},
        {rule.id: tagged_level(rule) for rule in run.rules.values()},
        rank_transformations(run),
        view.warnings,
        view.notes,
        is_sampled=bool(run.facts.sampling),
    )
