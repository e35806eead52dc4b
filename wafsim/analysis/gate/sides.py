"""The two runs of a gate, and which rule of one is which in the other."""

import math
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from functools import cached_property

from wafsim.analysis.gate.result import Culprit, Edit, Edits, WorkChange
from wafsim.analysis.ranking import work_counts
from wafsim.model.cost import RuleCost
from wafsim.model.display import printable
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run

# No id has a NUL. A script's new rule can have the id that a removed one had.
_GONE = "\0"
_ALIKE = 0.05
_LEAST_CONTROLLED = 0.3


@dataclass(frozen=True)
class Sides:
    """Both runs are of the same traffic, in the same order.

    `moved` has the new id of a rule that only changed its id. `origin` gives a rule of the baseline
    the place that its author knows.
    """

    before: Run
    after: Run
    edits: Edits
    moved: Mapping[str, str]
    origin: Callable[[RuleInfo], RuleInfo]

    @cached_property
    def replaced(self) -> dict[str, str]:
        """For an added rule, the removed one whose cost it takes over: the costliest go together.

        Otherwise a new id, or an edit of a script's pattern, would count as all new cost.
        """
        new, old = (
            sorted((r for r in rules if _ns(run, r)), key=lambda r: -_ns(run, r))
            for rules, run in ((self.edits.added, self.after), (self.edits.removed, self.before))
        )
        return dict(zip(new, old, strict=False))

    @cached_property
    def successors(self) -> dict[str, str]:
        """The id that a rule of the baseline is compared under, where that is not its own."""
        gone = {rule: _GONE + rule for rule in self.edits.removed}
        return gone | {old: new for new, old in self.replaced.items()} | dict(self.moved)

    def edit_of(self, rule: str) -> Edit:
        return self._edits.get(rule, "unchanged")

    def culprit(self, rule: str, reason: str) -> Culprit:
        """For a rule of the new set."""
        info = self.after.rules.get(rule) or RuleInfo(rule)
        return _culprit(info, self.edit_of(rule), reason)

    def former_culprit(self, rule: str, reason: str) -> Culprit:
        """For a rule of the baseline, which is shown at its new place if it has one."""
        if rule not in self.edits.removed and self.moved.get(rule, rule) in self.after.rules:
            return self.culprit(self.moved.get(rule, rule), reason)
        info = self.origin(self.before.rules.get(rule) or RuleInfo(rule))
        return _culprit(info, "removed" if rule in self.edits.removed else "unchanged", reason)

    def work_of(self, rule: str) -> WorkChange:
        former = next((old for old, new in self.successors.items() if new == rule), None)
        former = former or (None if rule in self.successors else rule)
        return WorkChange(
            work_counts(self.before.totals.rules.get(former or _GONE, RuleCost())),
            work_counts(self.after.totals.rules.get(rule, RuleCost())),
        )

    @cached_property
    def work(self) -> WorkChange | None:
        if not (self.before.totals.rules and self.after.totals.rules):
            return None
        sums = RuleCost(), RuleCost()
        for total, run in zip(sums, (self.before, self.after), strict=True):
            for cost in run.totals.rules.values():
                total.add(cost)
        return WorkChange(*map(work_counts, sums))

    @cached_property
    def are_identical(self) -> bool:
        """The same files, byte for byte. A run leaves out a script's largest files, so the work
        must be the same too, unless all are there: Lua walks a table in an order of chance.
        """
        files = self.after.rule_files()
        are_all = len(files) == len(self.before.files_read) == len(self.after.files_read)
        same_work = self.work is None or self.work.before == self.work.after
        return bool(files) and files == self.before.rule_files() and (are_all or same_work)

    @cached_property
    def controls(self) -> set[str]:
        """The rules that were not edited and do about the same work; none if they are too few or
        too cheap to stand for the process.
        """
        old, new = self.before.totals.rules, self.after.totals.rules
        costs = {
            successor: cost.total_ns
            for rule, cost in old.items()
            if (successor := self.successors.get(rule, rule)) in new
            and self.edit_of(successor) == "unchanged"
            and _do_alike(cost, new[successor])
        }
        held = sum(costs.values())
        is_enough = held >= _LEAST_CONTROLLED * sum(cost.total_ns for cost in old.values())
        # One rule with half of their cost would be its own control.
        return set(costs) if is_enough and 2 * max(costs.values(), default=0) < held else set()

    @cached_property
    def _edits(self) -> dict[str, Edit]:
        added: dict[str, Edit] = dict.fromkeys(self.edits.added, "added")
        changed: dict[str, Edit] = dict.fromkeys(self.edits.changed, "changed")
        return added | changed


def _do_alike(one: RuleCost, other: RuleCost) -> bool:
    counts = zip(astuple(work_counts(one)), astuple(work_counts(other)), strict=True)
    return all(math.isclose(a, b, rel_tol=_ALIKE) for a, b in counts)


def _ns(run: Run, rule: str) -> int:
    cost = run.totals.rules.get(rule)
    return cost.total_ns if cost else 0


def _culprit(info: RuleInfo, edit: Edit, reason: str) -> Culprit:
    return Culprit(printable(info.id), info.file, info.line, printable(info.message), edit, reason)
