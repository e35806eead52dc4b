"""Everything that a report of one run shows. Each format renders a part of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from wafsim.analysis.benign_groups import BenignGroup
from wafsim.analysis.capacity.prediction import Prediction
from wafsim.analysis.cost_tree import CostNode, Step
from wafsim.analysis.endpoints import Endpoints
from wafsim.analysis.missed_attacks import MissedAttack
from wafsim.analysis.ranking import RuleRow
from wafsim.analysis.request_costs import CostBin, SlowRequest
from wafsim.analysis.sampled import SampleSummary
from wafsim.analysis.summary import Summary
from wafsim.analysis.suspects import SuspectedGroup
from wafsim.runs.facts import Host
from wafsim.workflows.fixing.advice import Advice
from wafsim.workflows.repeats import RepeatedWork


@dataclass(frozen=True, slots=True)
class Origin:
    """`name` is the run's file without its folder. `created` is in ISO 8601."""

    name: str
    created: str
    wafsim_version: str
    host: Host
    rule_set: list[str]
    paranoia: int | None
    is_seclang: bool
    is_timed: bool
    shows_secrets: bool


@dataclass(frozen=True, slots=True)
class Spread:
    """How the time in rules is divided. The costliest `rules_for_half` of the `costly_rules` take
    half of it, and `contenders` may each be the costliest. `step_shares` is empty if the engine
    does not split rules.
    """

    costly_rules: int
    rules_for_half: int
    contenders: int
    step_shares: dict[Step, float]


@dataclass(frozen=True, slots=True)
class Report:
    """`summary` is whole; the lists beside it are cut to the rows that were asked for.

    `groups` are the false positives: those that block, those that do not, then the suspected.
    `advice` is on the costliest rules. `no_capacity` says why there is no `capacity`.
    """

    origin: Origin
    summary: Summary
    rules: list[RuleRow]
    rows: int
    spread: Spread
    tree: CostNode | None
    histogram: list[CostBin]
    endpoints: Endpoints
    slowest_requests: list[SlowRequest]
    groups: list[BenignGroup | SuspectedGroup]
    missed_attacks: list[MissedAttack]
    advice: Sequence[Advice] = ()
    repeats: RepeatedWork | None = None
    capacity: Prediction | None = None
    no_capacity: str | None = None

    @property
    def sample(self) -> SampleSummary | None:
        return self.summary.cost.sampling if self.summary.cost else None

    def left_out(self, table: str) -> int:
        """The rows that a table lacks, by its name in `--table`."""
        summary, labels = self.summary, self.summary.labels
        benign = summary.false_positive_groups
        groups = benign.blocking_total + benign.score_only_total + summary.suspected.total
        missed = labels.attacks - labels.attacks_blocked if labels else 0
        timed = self.sample.timed if self.sample else sum(each.requests for each in self.histogram)
        return {
            "rules": len(summary.rules) - len(self.rules),
            "transformations": len(summary.transformations[self.rows :]),
            "endpoints": self.endpoints.others,
            "requests": timed - len(self.slowest_requests),
            "false-positives": groups - len(self.groups),
            "missed-attacks": missed - len(self.missed_attacks),
        }.get(table, 0)
