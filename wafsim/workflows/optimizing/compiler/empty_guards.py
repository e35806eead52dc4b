"""Switches off the rules for parts that a request does not have, such as arguments or a body."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from wafsim.model.display import counted
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Action, Link, Operator, Rule, Target
from wafsim.seclang.vocabulary import COLLECTIONS
from wafsim.workflows.optimizing.compiler.guards import (
    Guarding,
    Site,
    can_be_guarded,
    is_guard,
    tested_by,
)
from wafsim.workflows.optimizing.compiler.program import Program, Rewritten

# Parts of a request, each by the variable that shows whether it is there.
Parts = frozenset[Target]
# The parts that a request lacks, each with the phase in which it does.
Lacking = frozenset[tuple[Target, int]]

_MAY_BE_EMPTY = ("QUERY_STRING", "REQUEST_BODY", "RESPONSE_BODY")
_WHOLES = {"ARGS": Target("ARGS"), "REQUEST_COOKIES": Target("REQUEST_COOKIES")}
_XML_ROOT = Target("XML", "/*")
_MOST_GUARDS = 12
_COMBINED = 12
# Against what a rule of one target costs when it finds no value.
_TARGET_COST, _LINK_COST, _REMOVAL_COST = 0.15, 1.5, 0.35


def parts_read_by(rule: EffectiveRule) -> Parts | None:
    """None if it reads one that every request has."""
    parts = [_part(t, rule.dialect) for t in tested_by(rule)] if can_be_guarded(rule) else [None]
    return None if None in parts else frozenset(filter(None, parts))


def _part(target: Target, dialect: Dialect) -> Target | None:
    variable = target.variable
    if variable == "XML":
        # Any other expression can have a result without a document's root.
        return _XML_ROOT if target.key in ("/*", "//@*") else None
    whole = next((part for start, part in _WHOLES.items() if variable.startswith(start)), None)
    if variable in COLLECTIONS:
        is_always_there = "_HEADERS" in variable and "PART" not in variable and not target.key
        return whole or (None if is_always_there or target.is_regex else target)
    # Apache has no test for a single variable that is unset.
    return target if variable in _MAY_BE_EMPTY and dialect.unset_variables_are_empty else None


def absence_of(part: Target) -> Link:
    """A link that matches if the part is not there."""
    actions = (Action("t", "none"),)
    if part.variable in COLLECTIONS:
        return Link((replace(part, counts=True),), Operator("eq", "0"), actions)
    return Link((part,), Operator("rx", r"\A\z"), actions)


def guard_empty_parts(program: Program, absent: Mapping[Lacking, float]) -> Rewritten | None:
    """`absent` has the share of requests that lack just those parts. It only picks the guards."""
    guarded: dict[str, None] = {}
    details = []
    spared = {lacking: _spared_already(program) for lacking in absent}
    for _ in range(_MOST_GUARDS):
        guarding = Guarding(program)
        for parts, places in _candidates(guarding, absent, spared):
            if site := guarding.site_for(places):
                guarding.add(site, [_guard(guarding, site, parts)])
                break
        else:
            break
        if (rewritten := guarding.finished()) is None:
            break
        ids = [program.rules[place].id for place in site.members]
        for lacking, rules in spared.items():
            if _lacks(lacking, parts, program.rules[site.place].phase):
                rules.update(program.rules[place].id for place in places)
        own = [program.rules[p].id for p in site.members if not is_guard(program.rules[p])]
        guarded |= dict.fromkeys(own)
        names = ", ".join(sorted(part.name for part in parts))
        details.append(f"Without {names}, a request skips {counted(len(ids), 'rule')}.")
        program = rewritten
    return Rewritten(program, tuple(guarded), tuple(details)) if details else None


def _lacks(lacking: Lacking, parts: Parts, phase: int) -> bool:
    return all((part, phase) in lacking for part in parts)


def _spared_already(program: Program) -> set[str]:
    """The rules behind other guards, which seldom run."""
    guards = [each for each in program.controls if is_guard(program.rules[each.place])]
    return {program.rules[place].id for control in guards for place in control.chosen}


def _candidates(
    guarding: Guarding, absent: Mapping[Lacking, float], spared: Mapping[Lacking, set[str]]
) -> Iterator[tuple[Parts, list[int]]]:
    """Those that promise a gain, the best first."""
    program, gains = guarding.program, []
    for phase in range(1, 5):
        needs = {
            place: parts
            for place in range(program.start_of(phase), program.start_of(phase + 1))
            if place in guarding.flow.reached
            and (parts := parts_read_by(program.rules[place]))
            and any(
                _lacks(lacking, parts, phase) and program.rules[place].id not in spared[lacking]
                for lacking in absent
            )
            and _misses_without(guarding, program.rules[place], parts)
        }
        common = [parts for parts, _ in Counter(needs.values()).most_common(_COMBINED)]
        for parts in dict.fromkeys([*common, *(a | b for a, b in combinations(common, 2))]):
            places = [place for place, need in needs.items() if need <= parts]
            rules = [program.rules[place] for place in places]
            gain = sum(
                share * sum(_gain(rule, rule.id in spared[lacking]) for rule in rules)
                for lacking, share in absent.items()
                if _lacks(lacking, parts, phase)
            )
            gains.append((gain - _LINK_COST * (len(parts) + 1), parts, places))
    gains.sort(key=lambda each: -each[0])
    return ((parts, places) for gain, parts, places in gains if gain > 0)


def _misses_without(guarding: Guarding, rule: EffectiveRule, parts: Parts) -> bool:
    sees_empty_value = any(part.variable not in COLLECTIONS for part in parts)
    return not sees_empty_value or guarding.flow.constants.misses_empty(rule)


def _gain(rule: EffectiveRule, is_spared: bool) -> float:
    values = sum(target.variable not in COLLECTIONS for target in tested_by(rule))
    cost = 1 + _TARGET_COST * (len(tested_by(rule)) - 1) + values
    return cost * (not is_spared) - _REMOVAL_COST


def _guard(guarding: Guarding, site: Site, parts: Parts) -> Rule:
    ordered = sorted(parts, key=lambda part: (part.variable not in _WHOLES, part.name))
    links = [absence_of(part) for part in ordered]
    for number, link in enumerate(links):
        first = () if number else guarding.opening(site)
        last = guarding.removals(site) if number == len(links) - 1 else [Action("chain")]
        links[number] = replace(link, actions=(*first, *link.actions, *last))
    return Rule(tuple(links))
