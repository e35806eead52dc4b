"""A rule set as its engine walks it: the rules in running order, their jumps and their removals."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from wafsim.seclang.actions import split_control
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.finder import RuleFinder
from wafsim.seclang.macros import MACRO, split_macros
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Action, Directive, Link, Marker, Rule, Statement, Target

LOGGING = 5

_ONLY_FOR_LOGS = ("msg", "logdata", "tag")


class Control(NamedTuple):
    """A `ctl` that removes rules or, with a `target`, a variable of theirs."""

    place: int
    link: int
    option: str
    chosen: frozenset[int]
    target: str


class Program:
    """A *place* is a position in `rules`; that past the last is the end of the request.

    `indexes` has each rule's position in `statements`. Of `base`, only the dialect, the settings
    and the data are used.
    """

    def __init__(self, statements: Sequence[Statement], base: RuleSet) -> None:
        self.statements, self.base, self.dialect = tuple(statements), base, base.dialect
        entries = effective_rules(replace(base, statements=self.statements))
        indexes = [n for n, each in enumerate(statements) if not isinstance(each, Directive)]
        self._markers: defaultdict[str, list[int]] = defaultdict(list)
        placed: list[tuple[int, int, EffectiveRule]] = []
        for index, entry in zip(indexes, entries, strict=True):
            if isinstance(entry, Marker):
                self._markers[entry.name].append(index)
            else:
                placed.append((entry.phase, index, entry))
        placed.sort(key=lambda each: each[:2])
        self._order = [each[:2] for each in placed]
        self.indexes = [index for _, index, _ in placed]
        self.rules = [rule for _, _, rule in placed]
        self.places = {rule.id: place for place, rule in enumerate(self.rules)}
        self.finder = RuleFinder(self.dialect)
        for rule in self.rules:
            self.finder.add(rule.id, rule.tags, rule.message)

    def edited(self, changes: Mapping[int, Sequence[Statement]]) -> "Program":
        """`changes` has what takes the place of a statement, by its index."""
        numbered = enumerate(self.statements)
        return Program([new for n, old in numbered for new in changes.get(n, (old,))], self.base)

    def has_directive(self, name: str) -> bool:
        return any(isinstance(each, Directive) and each.name == name for each in self.statements)

    def start_of(self, phase: int) -> int:
        return bisect_left(self._order, (phase, 0))

    def later_starts(self, phase: int) -> list[int]:
        """Where a request can go on after this phase. Any may be left out."""
        return sorted(set(map(self.start_of, range(phase + 1, LOGGING + 2))))

    def following(self, place: int) -> list[int]:
        """Where a request goes on when this rule does not steer it."""
        return self._arriving(self.rules[place].phase, place + 1)

    def landings(self, place: int) -> list[int]:
        """Where the rule's skips can end."""
        found: set[int] = set()
        for action in actions_of(self.rules[place]):
            if action.name == "skipAfter":
                found.update(self._after_marker(place, action.value or ""))
            elif action.name == "skip":
                for counted in (place, *self._skipped(place, int(action.value or 0))):
                    found.update(self.following(counted))
        return sorted(found)

    def exits(self, place: int) -> list[int]:
        """Where a request goes on that the rule has blocked or allowed."""
        rule = self.rules[place]
        if rule.disruptive.name == "pass":
            return []
        last = {"phase": rule.phase, "request": max(rule.phase, 2)}.get(rule.disruptive.value or "")
        is_scoped = rule.disruptive.name == "allow" and last is not None
        return self.later_starts(last if is_scoped and last else max(rule.phase, LOGGING - 1))

    @cached_property
    def counted(self) -> frozenset[int]:
        """Rules that a `skip` counts, so that none may go or come before one of them."""
        return frozenset(
            counted
            for place, rule in enumerate(self.rules)
            for action in actions_of(rule)
            if action.name == "skip"
            for counted in self._skipped(place, int(action.value or 0))
        )

    @cached_property
    def pinned(self) -> frozenset[int]:
        """Rules that must stay, because a skip counts them or ends at them."""
        named = self.skip_targets if self.dialect.skips_after_rule_ids else ()
        return self.counted | {self.places[name] for name in named if name in self.places}

    @cached_property
    def skip_targets(self) -> frozenset[str]:
        actions = (action for rule in self.rules for action in actions_of(rule))
        return frozenset(action.value or "" for action in actions if action.name == "skipAfter")

    @cached_property
    def keys_read(self) -> frozenset[str]:
        """Those of `TX` that a rule names to decide or to act, in lower case."""
        read = (read_by(rule, link) for rule in self.rules for link in range(len(rule.links)))
        targets = (target for tested, acted_on in read for target in (*tested, *acted_on))
        return frozenset((each.key or "").lower() for each in targets if each.variable == "TX")

    @cached_property
    def controls(self) -> list[Control]:
        return [
            self.control(place, link, action)
            for place, rule in enumerate(self.rules)
            for link in range(len(rule.links))
            for action in rule.actions_of(link)
            if action.name == "ctl" and (action.value or "").startswith("ruleRemove")
        ]

    def control(self, place: int, link: int, action: Action) -> Control:
        option, value = split_control(action.value or "")
        selection, _, target = value.partition(";") if "Target" in option else (value, "", "")
        chosen = self.finder.find(option, selection)
        if option == "ruleRemoveById":
            chosen = frozenset(each for each in chosen if not self.rules[each].is_odd_action)
        return Control(place, link, option, chosen, target)

    @cached_property
    def elusive(self) -> frozenset[int]:
        """Rules with a macro in a tag or message, where something selects rules by those."""
        names = [each.name for each in self.statements if isinstance(each, Directive)]
        kinds = {name[-3:] for name in (*names, *(each.option for each in self.controls))}
        return frozenset(
            place
            for place, rule in enumerate(self.rules)
            if ("Tag" in kinds and any(map(MACRO.search, rule.tags)))
            or ("Msg" in kinds and MACRO.search(rule.message))
        )

    @cached_property
    def removers(self) -> list[frozenset[int]]:
        """For each rule, a number for each way in which a request can have lost it by its turn."""
        found: list[set[int]] = [set() for _ in self.rules]
        for number, control in enumerate(self.controls):
            for place in () if control.target else control.chosen:
                if place > control.place:
                    found[place].add(number)
        for place in self.elusive:
            found[place].add(-1 - place)
        return list(map(frozenset, found))

    def _arriving(self, phase: int, place: int) -> list[int]:
        return [place] if place < self.start_of(phase + 1) else self.later_starts(phase)

    def _after_marker(self, place: int, name: str) -> Iterator[int]:
        phase, index = self._order[place]
        if "%" in name:
            yield from range(place + 1, len(self.rules) + 1)
            return
        markers = self._markers.get(name, [])
        ends = [bisect_left(self._order, (phase, each)) for each in markers if each > index]
        named = self.places.get(name, -1) if self.dialect.skips_after_rule_ids else -1
        if place < named < self.start_of(phase + 1):
            ends.append(named + 1)
        if ends or not self.dialect.skips_cross_phases:
            yield from self._arriving(phase, min(ends, default=len(self.rules)))
            return
        yield len(self.rules)
        for later in range(phase + 1, LOGGING + 1) if markers else ():
            yield from self._arriving(later, bisect_left(self._order, (later, markers[0])))

    def _skipped(self, place: int, count: int) -> Iterator[int]:
        """No fewer than it passes over, whichever phases run and whether removed rules count."""
        at, end = place + 1, self.start_of(self.rules[place].phase + 1)
        # Beside a skipAfter, the count starts only where that ends.
        if any(action.name == "skipAfter" for action in actions_of(self.rules[place])):
            count = len(self.rules)
        while count and at < end:
            yield at
            count, at = count - (not self.rules[at].removed), at + 1
        if count and self.dialect.skips_cross_phases:
            yield from range(end, len(self.rules))


@dataclass(frozen=True, slots=True)
class Rewritten:
    """`rules` are the ids that it concerns, and `details` say in sentences what was done."""

    program: Program
    rules: tuple[str, ...]
    details: tuple[str, ...]


def actions_of(rule: EffectiveRule) -> list[Action]:
    return [action for link in range(len(rule.links)) for action in rule.actions_of(link)]


def macros_in(text: str | None) -> list[Target]:
    return [each for each in split_macros(text or "") if isinstance(each, Target)]


def read_by(rule: EffectiveRule, link: int) -> tuple[list[Target], list[Target]]:
    """What a link reads to decide, and what its actions read for anything but the log."""
    own = rule.links[link]
    tested = [each for each in own.targets if not each.excludes]
    tested += macros_in(own.operator.argument if own.operator else None)
    acting = (each for each in rule.actions_of(link) if each.name not in _ONLY_FOR_LOGS)
    return tested, [macro for action in acting for macro in macros_in(action.value)]


def runs_script(rule: EffectiveRule) -> bool:
    """A script can read and write any variable."""
    has_script = any(link.script is not None or link.inspects_files for link in rule.links)
    return has_script or any(action.name == "exec" for action in actions_of(rule))


def has_own_actions(rule: EffectiveRule) -> bool:
    """No directive has updated them."""
    written = [link.actions for link in rule.rule.links]
    return not rule.updated_actions and [link.actions for link in rule.links] == written


def with_link(rule: Rule, number: int, link: Link) -> Rule:
    return replace(rule, links=(*rule.links[:number], link, *rule.links[number + 1 :]))
