"""How much worse a change of rules may make things before a gate fails."""

from dataclasses import dataclass

COST_PERCENT = 5.0
P99_PERCENT = 25.0


@dataclass(frozen=True, slots=True)
class Budgets:
    """Cost budgets are in percent, and the others in requests. None takes the default, which for
    unlabelled requests is no limit. `accept_slow_rule` has the ids of rules that may be slow.
    """

    max_cost_increase: float = COST_PERCENT
    max_p99_increase: float | None = None
    max_rule_increase: float | None = None
    max_false_positives: int = 0
    max_missed_attacks: int = 0
    max_unlabelled_changes: int | None = None
    fail_inconclusive: bool = False
    accept_slow_rule: tuple[int, ...] = ()

    @property
    def p99(self) -> float | None:
        """A wider budget for the total can fall wholly on the slowest requests, so no default is
        sure to leave room for it.
        """
        if self.max_p99_increase is not None:
            return self.max_p99_increase
        return P99_PERCENT if self.max_cost_increase <= COST_PERCENT else None

    @property
    def rule(self) -> float:
        """What one rule may add, in percent of the baseline's total."""
        return self.max_cost_increase if self.max_rule_increase is None else self.max_rule_increase
