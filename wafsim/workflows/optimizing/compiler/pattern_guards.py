"""Runs a group of rules only if a probe finds that one of their patterns may match.

Rules each collect and transform the same values, which costs more than their patterns do. A probe
does that once for all.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from wafsim.engines.native.variables import compile_key_test
from wafsim.model.display import counted
from wafsim.seclang.syntax import Action, Link, Operator, Rule, Target
from wafsim.workflows.optimizing.compiler.guards import Guarding, Site
from wafsim.workflows.optimizing.compiler.probes import (
    LONGEST_VALUE,
    Reading,
    Shortcut,
    can_be_probed,
    fits,
    probe_pattern,
    readings_of,
    shortcut,
)
from wafsim.workflows.optimizing.compiler.program import Program, Rewritten, read_by, runs_script

# One match runs all the rules of a guard.
_MOST_MEMBERS = 48


def guard_patterns(
    program: Program, matching: Collection[str], busy_steps: Mapping[str, Collection[str]]
) -> Rewritten | None:
    """The last two only pick the guards. `matching` rules would often spoil theirs, and so would
    a rule's `busy_steps` if a probe left them out.
    """
    # Apache's limit is low, and reaching it is logged as an error that no negation turns around.
    if program.dialect.honours_match_limit:
        return None
    guarding, start = Guarding(program), _after_limit_readers(program)
    shortcuts: dict[int, Shortcut] = {}
    groups: defaultdict[object, list[int]] = defaultdict(list)
    for place in sorted(guarding.flow.reached):
        rule = program.rules[place]
        if place >= start and rule.id not in matching and can_be_probed(rule):
            shortcuts[place] = shortcut(rule.transformations_of(0), busy_steps.get(rule.id, ()))
            groups[rule.phase, shortcuts[place].steps].append(place)
    guarded, guards = list[str](), 0
    for places in (part for group in groups.values() for part in _parts(program, group)):
        site = guarding.site_for(_sharing(program, places), start)
        if site and (rules := _guard(guarding, site, shortcuts)):
            guarding.add(site, rules)
            guarded += [program.rules[place].id for place in site.members]
            guards += 1
    if (rewritten := guarding.finished()) is None:
        return None
    detail = (
        f"The patterns of {counted(len(guarded), 'rule')} are tried in {counted(guards, 'group')}. "
        f"A group's rules run if one may match, or if a value has over {LONGEST_VALUE:,} bytes."
    )
    return Rewritten(rewritten, tuple(guarded), (detail,))


def _after_limit_readers(program: Program) -> int:
    """The first place from which no rule can see whether a pattern has reached its limit."""
    # The recommended engine settings, if they load from elsewhere, have such a rule in phase 2.
    start = 0 if program.has_directive("SecRequestBodyAccess") else program.start_of(2)
    for place, rule in enumerate(program.rules):
        links = (read_by(rule, number) for number in range(len(rule.links)))
        targets = [target for tested, acted_on in links for target in (*tested, *acted_on)]
        if runs_script(rule) or any(_sees_limit(target, program) for target in targets):
            start = max(start, place + 1)
    return start


def _sees_limit(target: Target, program: Program) -> bool:
    if target.variable != "TX":
        return target.variable.startswith("MSC_PCRE")
    names = compile_key_test(target, program.dialect)
    return names(b"MSC_PCRE_LIMITS_EXCEEDED") or names(b"MSC_PCRE_ERROR")


def _parts(program: Program, places: Sequence[int]) -> Iterator[list[int]]:
    """As many rules as one pattern can hold."""
    part: list[int] = []
    for place in places:
        rules = (program.rules[each] for each in (*part, place))
        if len(part) == _MOST_MEMBERS or (part and not fits(probe_pattern(rules))):
            yield part
            part = []
        part.append(place)
    yield part


def _probes(program: Program, places: Sequence[int]) -> dict[tuple[int, ...], list[Reading]]:
    """Each value meets only the patterns of the rules that read it."""
    readers: defaultdict[Reading, list[int]] = defaultdict(list)
    for place in places:
        for reading in readings_of(program.rules[place]):
            readers[reading].append(place)
    probes: defaultdict[tuple[int, ...], list[Reading]] = defaultdict(list)
    for reading, members in readers.items():
        probes[tuple(members)].append(reading)
    return probes


def _sharing(program: Program, places: Sequence[int]) -> list[int]:
    """Without the rules that would need a probe of their own, and have little in common."""
    kept = list(places)
    while True:
        lone = {
            first
            for (first, *others), readings in _probes(program, kept).items()
            if not others and 2 * len(readings) > len(readings_of(program.rules[first]))
        }
        if not lone:
            return kept
        kept = [place for place in kept if place not in lone]


def _guard(guarding: Guarding, site: Site, shortcuts: Mapping[int, Shortcut]) -> list[Rule]:
    program = guarding.program
    probes = _probes(program, site.members)
    # Each probe is a rule too, and so is the one that switches the others off.
    if len(probes) + 1 > len(site.members):
        return []
    steps = [Action("t", name) for name in ("none", *shortcuts[site.members[0]].steps)]
    rules: list[Rule] = []
    for members, readings in probes.items():
        triggers = frozenset().union(*(shortcuts[place].triggers for place in members))
        pattern = probe_pattern((program.rules[place] for place in members), triggers)
        actions = (*guarding.opening(site), *steps, Action("skip", str(len(probes) - len(rules))))
        targets = tuple(target for reading in readings for target in reading)
        rules.append(Rule((Link(targets, Operator("rx", pattern, negated=True), actions),)))
    return [*rules, Rule((Link(actions=(*guarding.opening(site), *guarding.removals(site))),))]
