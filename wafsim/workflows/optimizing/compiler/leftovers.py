"""Where a rule can see what earlier ones have left in `MATCHED_VAR` and its kin.

libmodsecurity clears those only when a rule misses. So even a rule that never matches has an
effect, and one that is added can change what a later chain finds. Apache clears the collections
before each rule, and never `MATCHED_VAR`.

Even cleared, libmodsecurity's `MATCHED_VARS` keeps the size of its hash table, which decides the
order of later values. So no match may come or go before a rule whose result rests on that order.
"""

from collections.abc import Collection, Iterable

from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Target
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.compiler.program import Program, read_by, runs_script

_LAST = ("MATCHED_VAR", "MATCHED_VAR_NAME")
_ALL = ("MATCHED_VARS", "MATCHED_VARS_NAMES")


class Leftovers:
    """For requests in which each of `misses` would miss at its first link.

    `spare` are those of them that need not run. The answers hold with all of those gone.
    """

    def __init__(self, program: Program, flow: Flow, misses: Collection[int] = ()) -> None:
        self.spare: set[int] = set()
        self._program = program
        self._last_of_order = _last_to_see_order(program, flow)
        # For each place, the rules that can still see what is left there.
        self._readers: list[frozenset[int]] = [frozenset()] * (len(program.rules) + 1)
        misses_clear = program.dialect.matched_vars_outlive_rule
        for place in reversed(range(len(program.rules))):
            rule = program.rules[place]
            is_miss = place in misses or place in flow.never_match
            readers = self._seen_from(program.following(place))
            if place not in flow.reached:
                pass
            elif place in misses and not (readers and misses_clear):
                self.spare.add(place)
            elif is_miss and misses_clear:
                # A request that has lost this rule keeps its leftovers, and maybe the reader too.
                removers = program.removers
                readers = frozenset(r for r in readers if not removers[place] <= removers[r])
            elif not is_miss:
                readers |= self._seen_from([*program.landings(place), *program.exits(place)])
                readers |= {place} if _reads_leftovers(rule) else set()
            self._readers[place] = readers

    def are_unseen_before(self, place: int) -> bool:
        return place > self._last_of_order and not self._readers[place]

    def are_unseen_after(self, place: int) -> bool:
        program = self._program
        onward = [*program.following(place), *program.landings(place), *program.exits(place)]
        return place >= self._last_of_order and not self._seen_from(onward)

    def _seen_from(self, places: list[int]) -> frozenset[int]:
        if len(places) == 1:
            return self._readers[places[0]]
        return frozenset().union(*(self._readers[place] for place in places))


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
