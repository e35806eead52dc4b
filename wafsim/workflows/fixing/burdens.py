"""Finds the `ctl` actions and directives that put entries on lists which other rules search."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wafsim.runs.run import Run
from wafsim.seclang.actions import split_control
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Directive
from wafsim.workflows.stored.definitions import Definitions, actions_of, switches_off

# When a list is searched: as a rule's turn comes, as it starts, or for each target and value.
When = Literal["turn", "start", "value"]


@dataclass(frozen=True, slots=True)
class Search:
    """A list of the `least` entries adds about 1% to the time of CRS 4, or more."""

    when: When
    least: int


# Measured on libmodsecurity 3.0.9 and ModSecurity 2.9. Apache applies directives as it loads.
SEARCHES = {
    "v3": {
        "ctl:ruleRemoveTargetByTag": Search("value", 1),
        "ctl:ruleRemoveTargetById": Search("value", 8),
        "ctl:ruleRemoveByTag": Search("turn", 1),
        "ctl:ruleRemoveById": Search("start", 40),
        "SecRuleUpdateTargetByTag": Search("start", 1),
        "SecRuleUpdateTargetByMsg": Search("start", 4),
        "SecRuleUpdateTargetById": Search("start", 100),
        "SecRuleRemoveByTag": Search("turn", 1),
        "SecRuleRemoveByMsg": Search("turn", 3),
        "SecRuleRemoveById": Search("turn", 120),
    },
    "v2": {
        "ctl:ruleRemoveTargetByTag": Search("value", 1),
        "ctl:ruleRemoveTargetByMsg": Search("value", 1),
        "ctl:ruleRemoveTargetById": Search("value", 1),
        "ctl:ruleRemoveByTag": Search("turn", 1),
        "ctl:ruleRemoveByMsg": Search("turn", 1),
        "ctl:ruleRemoveById": Search("turn", 2),
    },
}


@dataclass(frozen=True, slots=True)
class Burden:
    """`entries` that a `rule` put on a list in so many `requests`; None if the run cannot tell.

    Without a rule, they are those of all directives of that `kind`.
    """

    kind: str
    when: When
    entries: int
    rule: str | None
    requests: int | None


class Burdens:
    """`all` leaves out short lists, and rules that are known not to have matched."""

    def __init__(self, run: Run, definitions: Definitions) -> None:
        self.requests: int = run.value("SELECT count(*) FROM requests")
        self._run, self._definitions = run, definitions
        self._searches = SEARCHES[definitions.ruleset.dialect.name]
        rules = definitions.rules
        self._turns = {rule: (rules[rule].phase, place) for place, rule in enumerate(rules)}
        found = [each for each in (*self._of_rules(), *self._of_directives()) if each.requests != 0]
        lengths = Counter[str]()
        for each in found:
            lengths[each.kind] += each.entries * (each.requests or 0)
        self.all = [
            each
            for each in found
            if max(each.entries, lengths[each.kind] / self.requests)
            >= self._searches[each.kind].least
        ]

    def matches_of(self, rule: str) -> int | None:
        run, links = self._run, self._definitions.rules[rule].links
        if rule in run.totals.matches:
            return run.totals.matches[rule]
        cost = run.totals.rules.get(rule)
        always_matches = len(links) == 1 and not (links[0].operator or links[0].script)
        return cost.evaluations if cost and (always_matches or not cost.evaluations) else None

    def comes_after(self, rule: str, cause: str) -> bool:
        """And still runs once that has matched."""
        definitions = self._definitions
        earlier, later = definitions.rules[cause], definitions.rules[rule]
        return (
            self._turns[rule] > self._turns[cause]
            and cause not in definitions.guards[rule]
            and not (earlier.blocks and definitions.ruleset.settings.rule_engine == "On")
            and not switches_off(earlier, later, wholly=True)
        )

    def falls_on(self, burden: Burden, rule: str) -> bool:
        later, cost = self._definitions.rules[rule], self._run.totals.rules.get(rule)
        if not cost or not cost.evaluations:
            return False
        if burden.when != "turn" and later.links[0].operator is None:
            return False
        if burden.kind.endswith("ByTag") and not later.tags:
            return False
        if burden.kind.endswith("ByMsg") and not later.message:
            return False
        return burden.rule is None or self.comes_after(rule, burden.rule)

    def _of_rules(self) -> Iterator[Burden]:
        for rule, effective in self._definitions.rules.items():
            kinds = Counter(f"ctl:{option}" for option, _ in controls_of(effective))
            for kind, entries in kinds.items():
                if search := self._searches.get(kind):
                    yield Burden(kind, search.when, entries, rule, self.matches_of(rule))

    def _of_directives(self) -> Iterator[Burden]:
        entries = Counter[str]()
        for each in self._definitions.ruleset.statements:
            if isinstance(each, Directive) and each.name in self._searches:
                entries[each.name] += len(each.targets or each.arguments)
        for kind, count in entries.items():
            yield Burden(kind, self._searches[kind].when, count, None, self.requests)


def controls_of(rule: EffectiveRule) -> Iterator[tuple[str, str]]:
    return (split_control(each.value or "") for each in actions_of(rule) if each.name == "ctl")
