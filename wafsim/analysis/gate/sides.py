"""The two runs of a gate, and which rule of one is which in the other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from wafsim.analysis.gate.result import Culprit, Edit, Edits, WorkChange
from wafsim.analysis.ranking import work_counts
from wafsim.model.cost import RuleCost
from wafsim.model.display import printable
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run

# No id has a NUL. A script's new rule can have the id that a removed one had.
_GONE = "\0"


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
        """The same files, byte for byte, and exactly the same work."""
        files = self.after.rule_files()
        same_work = self.work is None or self.work.before == self.work.after
        return bool(files) and files == self.before.rule_files() and same_work

    @cached_property
    def _edits(self) -> dict[str, Edit]:
        added: dict[str, Edit] = dict.fromkeys(self.edits.added, "added")
        changed: dict[str, Edit] = dict.fromkeys(self.edits.changed, "changed")
        return added | changed


def _ns(run: Run, rule: str) -> int:
    cost = run.totals.rules.get(rule)
    return cost.total_ns if cost else 0


def _culprit(info: RuleInfo, edit: Edit, reason: str) -> Culprit:
    return Culprit(printable(info.id), info.file, info.line, printable(info.message), edit, reason)
