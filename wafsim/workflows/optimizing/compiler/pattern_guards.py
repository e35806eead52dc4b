"""Tests the patterns of many rules at once, and runs those rules only if one of them matches.

Rules with the same transformations each collect and transform the same values. A *probe* does that
once, with all their patterns as alternatives. It asks that none matches, and is negated: so a probe
that reaches PCRE's limit, or does not compile, leaves the rules on.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from wafsim.engines.native.regex import check_pattern
from wafsim.engines.native.variables import compile_key_test
from wafsim.model.display import counted
from wafsim.model.errors import WafsimError
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Action, Directive, Link, Operator, Rule, Target, to_bytes
from wafsim.workflows.optimizing.compiler.guards import Guarding, Site, can_be_guarded, tested_by
from wafsim.workflows.optimizing.compiler.program import Program, Rewritten, read_by, runs_script

# Alone, a pattern skips through a long value faster than among others.
LONGEST_VALUE = 2048
# Compiled, a pattern may have 64 KB. This leaves room for another PCRE's larger code.
_MOST_PATTERN_BYTES = 24_000
# What means something else among other patterns: references, named groups, recursion, conditions,
# verbs, quoting and comments that run to the end, and macros.
_OUT_OF_PLACE = re.compile(
    r"\\[1-9gkGKQ]|\(\?(?![:=!>]|<[=!]|[-ims]+[:)])|\(\*|%\{|\n|\{[\d,]* [\d, ]*\}|\{,"
)
_ESCAPED_BACKSLASH = re.compile(r"\\[\\(]")

# Targets of one variable that are read as one, because exclusions stand among them.
Reading = tuple[Target, ...]


def can_be_probed(rule: EffectiveRule) -> bool:
    head = rule.links[0]
    return (
        can_be_guarded(rule)
        and head.operator is not None
        and head.operator.name == "rx"
        and not (head.operator.negated or head.has("multiMatch"))
        and 0 < len(head.operator.argument) < _MOST_PATTERN_BYTES
        and not _OUT_OF_PLACE.search(_ESCAPED_BACKSLASH.sub("_", head.operator.argument))
        and "RESPONSE_BODY" not in (target.variable for target in head.targets)
    )


def guard_patterns(program: Program, matching: Collection[str] = ()) -> Rewritten | None:
    """`matching` are rules whose first link matches so often that it would spoil a guard."""
    # Apache's limit is low, and reaching it is logged as an error that no negation turns around.
    if program.dialect.honours_match_limit:
        return None
    guarding, start = Guarding(program), _after_limit_readers(program)
    groups: defaultdict[object, list[int]] = defaultdict(list)
    for place in sorted(guarding.flow.reached):
        rule = program.rules[place]
        if place >= start and can_be_probed(rule) and rule.id not in matching:
            groups[rule.phase, *rule.transformations_of(0)].append(place)
    guarded, guards = list[str](), 0
    for places in (part for group in groups.values() for part in _parts(program, group)):
        site = guarding.site_for(_sharing(program, places), start)
        if site and (rules := _guard(guarding, site)):
            guarding.add(site, rules)
            guarded += [program.rules[place].id for place in site.members]
            guards += 1
    if (rewritten := guarding.finished()) is None:
        return None
    detail = (
        f"{counted(guards, 'guard')} test the patterns of {counted(len(guarded), 'rule')} "
        f"together. Those run if one matches, or if a value has over {LONGEST_VALUE:,} bytes."
    )
    return Rewritten(rewritten, tuple(guarded), (detail,))


def _after_limit_readers(program: Program) -> int:
    """The first place from which no rule can see whether a pattern has reached its limit."""
    directives = {each.name for each in program.statements if isinstance(each, Directive)}
    # The recommended engine settings, if they load from elsewhere, have such a rule in phase 2.
    start = 0 if "SecRequestBodyAccess" in directives else program.start_of(2)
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


def _pattern(rule: EffectiveRule) -> str:
    assert rule.links[0].operator is not None
    return rule.links[0].operator.argument


def _parts(program: Program, places: Sequence[int]) -> Iterator[Sequence[int]]:
    edges, size = [0], 0
    for at, place in enumerate(places):
        length = len(_pattern(program.rules[place]))
        if (size := size + length) > _MOST_PATTERN_BYTES:
            edges.append(at)
            size = length
    return (places[start:end] for start, end in pairwise([*edges, len(places)]))


def _readings(rule: EffectiveRule) -> list[Reading]:
    """They hold no fewer values than the rule tests."""
    own, tested = rule.rule.links[0].targets, tested_by(rule)
    is_as_written = own == rule.links[0].targets
    narrowed = {target.variable for target in own if target.excludes and is_as_written}
    readings: list[Reading] = [(each,) for each in tested if each.variable not in narrowed]
    for variable in sorted(narrowed & {target.variable for target in tested}):
        readings.append(tuple(target for target in own if target.variable == variable))
    return list(dict.fromkeys(readings))


def _probes(program: Program, places: Sequence[int]) -> dict[tuple[int, ...], list[Reading]]:
    """Each value meets only the patterns of the rules that read it."""
    readers: defaultdict[Reading, list[int]] = defaultdict(list)
    for place in places:
        for reading in _readings(program.rules[place]):
            readers[reading].append(place)
    probes: defaultdict[tuple[int, ...], list[Reading]] = defaultdict(list)
    for reading, members in readers.items():
        probes[tuple(members)].append(reading)
    return probes


def _sharing(program: Program, places: Sequence[int]) -> list[int]:
    """Without the rules that would need a probe of their own, and have little in common."""
    kept = list(places)
    while True:
        probes = _probes(program, kept)
        lone = {
            members[0]
            for members, readings in probes.items()
            if len(members) == 1 and 2 * len(readings) > len(_readings(program.rules[members[0]]))
        }
        if not lone:
            return kept
        kept = [place for place in kept if place not in lone]


def _guard(guarding: Guarding, site: Site) -> list[Rule]:
    program = guarding.program
    probes = _probes(program, site.members)
    # Each probe is a rule too, and so is the one that switches the others off.
    if len(probes) + 1 > len(site.members):
        return []
    steps = [Action("t", name) for name in program.rules[site.members[0]].transformations_of(0)]
    rules: list[Rule] = []
    for members, readings in probes.items():
        either = "|".join(f"(?:{_pattern(program.rules[place])})" for place in members)
        pattern = rf"\A(?!.{{{LONGEST_VALUE + 1}}}|.*?(?:{either}))"
        try:
            check_pattern(to_bytes(pattern))
        except WafsimError:
            return []
        skip = Action("skip", str(len(probes) - len(rules)))
        actions = (*guarding.opening(site), Action("t", "none"), *steps, skip)
        targets = tuple(target for reading in readings for target in reading)
        rules.append(Rule((Link(targets, Operator("rx", pattern, negated=True), actions),)))
    return [*rules, Rule((Link(actions=(*guarding.opening(site), *guarding.removals(site))),))]
