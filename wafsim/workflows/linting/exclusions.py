"""The removals and updates of a rule set, as directives or as `ctl`, and the rules they mean."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.actions import ID_RANGE, split_control
from wafsim.seclang.dialect import V2, V3, Dialect
from wafsim.seclang.effective import EffectiveRule, rules_chosen_by
from wafsim.seclang.finder import RuleFinder
from wafsim.seclang.syntax import Directive, Link, Rule
from wafsim.seclang.vocabulary import REMOVE_DIRECTIVES, RULE_CHANGES
from wafsim.workflows.linting.findings import Finding, Severity, rules_named
from wafsim.workflows.linting.source import Source


@dataclass(frozen=True, slots=True)
class Exclusion:
    """`name` is a directive's or a ctl option's. A ctl has a `value`, and `owner` is its rule's id.

    `place` is the number of a ctl's rule, or of the first rule after a directive. In a section,
    it is None.
    """

    name: str
    position: Position
    place: int | None
    directive: Directive | None = None
    value: str = ""
    owner: str = ""

    @property
    def title(self) -> str:
        return self.name if self.directive else f"ctl:{self.name}"

    @property
    def removes_rules(self) -> bool:
        return self.name in REMOVE_DIRECTIVES or self.name.startswith("ruleRemoveBy")

    @property
    def by(self) -> str:
        """`ById`, `ByTag` or `ByMsg`."""
        return self.name[self.name.rindex("By") :]

    def selectors(self) -> list[str]:
        """Each id, range, tag or message as the author will have meant it."""
        if self.directive:
            words = self.directive.arguments[: None if self.removes_rules else 1]
        else:
            is_cut = self.by == "ById" or not self.removes_rules
            words = (self.value.partition(";")[0] if is_cut else self.value,)
        if self.by != "ById":
            return list(words)
        pieces = (ID_RANGE.match(each) for word in words for each in re.split(r"[\s,]+", word))
        return [each[0] for each in pieces if each]

    def finding(
        self, selector: str, kind: str, message: str, severity: Severity = "error"
    ) -> Finding:
        rule = self.owner if self.directive is None else selector if self.by == "ById" else ""
        return Finding.at(self.position, rule, kind, message, severity)


def exclusions_of(source: Source) -> Iterator[Exclusion]:
    rules_before = 0
    for statement in source.statements:
        if isinstance(statement, Rule):
            rule = source.rules[rules_before]
            if not rule.removed:
                yield from _controls(rule.links, rule.id, rules_before)
            rules_before += 1
        elif isinstance(statement, Directive) and statement.name in RULE_CHANGES:
            yield Exclusion(statement.name, statement.position, rules_before, statement)
    for statement in source.scoped:
        if isinstance(statement, Rule):
            yield from _controls(list(statement.links), statement.id, None)
        elif isinstance(statement, Directive) and statement.name in RULE_CHANGES:
            yield Exclusion(statement.name, statement.position, None, statement)


def _controls(links: list[Link], owner: str, place: int | None) -> Iterator[Exclusion]:
    for link in links:
        for option, value in map(split_control, link.values("ctl")):
            if option.startswith("ruleRemove"):
                yield Exclusion(option, link.position, place, None, value, owner)


class Selections:
    """Gives rules by their numbers in `rules`, wherever the exclusion stands."""

    def __init__(self, rules: list[EffectiveRule], dialect: Dialect) -> None:
        self._rules = rules
        self._dialect = dialect
        self._finders = {each: _finder(rules, each) for each in (V3, V2)}
        # Many exclusions name one tag, and a tag can stand for most of the rules.
        self._find = cache(self._search)

    def named(self, by: str, selector: str, dialect: Dialect | None = None) -> frozenset[int]:
        return self._find(by, selector, dialect or self._dialect)

    def reached_by_id(self, exclusion: Exclusion, dialect: Dialect) -> frozenset[int]:
        """What the dialect makes of the whole list or range."""
        finder = self._finders[dialect]
        try:
            if exclusion.directive:
                return frozenset(rules_chosen_by(exclusion.directive, finder, dialect))
            return finder.find_for_control(exclusion.name, exclusion.value)
        except WafsimError:
            return frozenset()

    def in_words(self, numbers: Iterable[int]) -> str:
        return rules_named([self._rules[number].id for number in sorted(numbers)])

    def _search(self, by: str, selector: str, dialect: Dialect) -> frozenset[int]:
        try:
            return self._finders[dialect].find(by, selector)
        except WafsimError:
            return frozenset()


def _finder(rules: list[EffectiveRule], dialect: Dialect) -> RuleFinder:
    finder = RuleFinder(dialect)
    for rule in rules:
        finder.add(rule.id, rule.tags, rule.message)
    return finder
