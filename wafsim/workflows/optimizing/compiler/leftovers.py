"""Where a rule can see what earlier ones have left in `MATCHED_VAR` and its kin.

libmodsecurity clears those only when a rule misses. So even a rule that never matches has an
effect, and one that is added can change what a later chain finds. Apache clears the collections
before each rule, and never `MATCHED_VAR`.

Even cleared, libmodsecurity's `MATCHED_VARS` keeps the size of its hash table, which decides the
order of later values. So no match may come or go before a rule whose result rests on that order.
"""

from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping

from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Target
from wafsim.seclang.vocabulary import DISRUPTIVE_ACTIONS
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.compiler.program import Program, read_by, runs_script

_LAST = ("MATCHED_VAR", "MATCHED_VAR_NAME")
_ALL = ("MATCHED_VARS", "MATCHED_VARS_NAMES")

_Readers = Mapping[int, frozenset[int]]


class Leftovers:
    def __init__(self, program: Program, flow: Flow) -> None:
        self._program, self._flow = program, flow
        self._misses_clear = program.dialect.matched_vars_outlive_rule
        # Up to this place, no match may come or go.
        self._last_fixed = _last_to_see_order(program, flow)
        if any(_leaves_status(program.rules[place]) for place in flow.reached):
            self._last_fixed = len(program.rules)
        self._reading = {place for place in flow.reached if _reads_leftovers(program.rules[place])}
        # For each place, the rules that can still see what is left there.
        self._readers: dict[int, frozenset[int]] = {len(program.rules): frozenset()}
        for place in reversed(range(len(program.rules))):
            self._readers[place] = self._readers_at(place, place in flow.never_match, self._readers)

    def are_unseen_before(self, place: int) -> bool:
        return place > self._last_fixed and not self._readers[place]

    def are_unseen_after(self, place: int) -> bool:
        program = self._program
        onward = [*program.following(place), *program.landings(place), *program.exits(place)]
        return place >= self._last_fixed and not _seen_from(onward, self._readers)

    def spare_among(self, misses: Collection[int]) -> set[int]:
        """Those that need not run, all at once, where each would miss at its first link."""
        spare: set[int] = set()
        missing, readers = set(misses), ChainMap({}, self._readers)
        for place in reversed(range(min(missing, default=0), max(missing, default=-1) + 1)):
            seen = _seen_from(self._program.following(place), readers)
            is_needed = seen and self._misses_clear
            if place in missing and place in self._flow.reached and not is_needed:
                spare.add(place)
                readers[place] = seen
            else:
                is_miss = place in missing or place in self._flow.never_match
                readers[place] = self._readers_at(place, is_miss, readers)
        return spare

    def _readers_at(self, place: int, is_miss: bool, later: _Readers) -> frozenset[int]:
        program = self._program
        readers = _seen_from(program.following(place), later)
        if place not in self._flow.reached or (is_miss and not self._misses_clear):
            return readers
        if is_miss:
            # A request that has lost this rule keeps its leftovers, and maybe the reader too.
            removers = program.removers
            return frozenset(r for r in readers if not removers[place] <= removers[r])
        readers |= _seen_from([*program.landings(place), *program.exits(place)], later)
        return readers | {place} if place in self._reading else readers


def _seen_from(places: list[int], readers: _Readers) -> frozenset[int]:
    if len(places) == 1:
        return readers[places[0]]
    return frozenset().union(*(readers[place] for place in places))


def _leaves_status(rule: EffectiveRule) -> bool:
    """libmodsecurity keeps it for the next `deny`, unless a rule with `pass` matches before."""
    names = {action.name for link in rule.links for action in link.actions}
    inherits = rule.dialect.inherits_disruptive_action
    return "status" in names and not (inherits or names & DISRUPTIVE_ACTIONS)


def _last_to_see_order(program: Program, flow: Flow) -> int:
    """The place of the last link that walks `MATCHED_VARS`, if which came last is then read."""
    later: list[Target] = []
    for place in sorted(flow.reached, reverse=True) if program.dialect.hash_table_order else ():
        rule, following = program.rules[place], later
        for number in reversed(range(len(rule.links))):
            tested, acted_on = read_by(rule, number)
            following = _last_values([*following, *acted_on])
            captures = rule.links[number].has("capture")
            is_read = any(each.variable in _LAST or captures for each in following)
            if _has_all(acted_on) or (is_read and _has_all(tested)):
                return place
            following += tested
        later = _last_values([*later, *read_by(rule, 0)[0]])
    return -1


def _last_values(targets: Iterable[Target]) -> list[Target]:
    """Those that hold the last match, or its captures."""
    return [
        each
        for each in dict.fromkeys(targets)
        if each.variable in _LAST or (each.variable == "TX" and (each.key or "0").isdigit())
    ]


def _has_all(targets: Iterable[Target]) -> bool:
    return any(each.variable in _ALL for each in targets)


def _reads_leftovers(rule: EffectiveRule) -> bool:
    if runs_script(rule):
        return True
    outlive = rule.dialect.matched_vars_outlive_rule
    for number in range(len(rule.links)):
        tested, acted_on = read_by(rule, number)
        if outlive and _has_all((*tested, *acted_on)):
            return True
        # A link's own match comes before its actions.
        early = tested + acted_on * (rule.links[0].operator is None)
        is_early = number == 0 or rule.links[0].operator is None
        if is_early and any(each.variable in _LAST for each in early):
            return True
    return False
