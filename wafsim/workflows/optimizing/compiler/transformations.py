"""Drops transformations that cannot change what a rule finds."""

import re
from dataclasses import replace
from itertools import chain

from wafsim.engines.native.transformations import TRIGGERS
from wafsim.engines.native.transformations.text import WHITESPACE
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Action, Link, Statement
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.compiler.leftovers import Leftovers
from wafsim.workflows.optimizing.compiler.program import (
    Program,
    Rewritten,
    has_own_actions,
    read_by,
    with_link,
)

_ALL = frozenset(range(256))
_CAPITALS, _SMALL = frozenset(TRIGGERS["lowercase"]), frozenset(TRIGGERS["lowercase"].lower())
_SPACE = frozenset(b" ")
# What each leaves none of, and all that it can bring in. Any other can bring in anything.
_BYTES: dict[str, tuple[frozenset[int], frozenset[int]]] = {
    "cmdLine": (_CAPITALS | frozenset(b"\"'\\^,;\t\r\n"), _SMALL | _SPACE),
    "compressWhitespace": (frozenset(WHITESPACE) - _SPACE, _SPACE),
    "hexEncode": (_ALL - frozenset(b"0123456789abcdef"), _ALL),
    "length": (_ALL - frozenset(b"0123456789"), _ALL),
    "lowercase": (_CAPITALS, _SMALL),
    "removeNulls": (frozenset(b"\0"), frozenset()),
    "removeWhitespace": (frozenset(WHITESPACE + b"\xa0"), frozenset()),
    "replaceNulls": (frozenset(b"\0"), _SPACE),
    **dict.fromkeys(("trim", "trimLeft", "trimRight"), (frozenset(), frozenset())),
}
# Each key does all that one of these does just before it.
_ABSORBS = {
    "cmdLine": ("lowercase",),
    "compressWhitespace": ("compressWhitespace",),
    "lowercase": ("uppercase",),
    "removeWhitespace": ("compressWhitespace", "removeWhitespace", "trim", "trimLeft", "trimRight"),
    "trim": ("trim", "trimLeft", "trimRight"),
    "uppercase": ("lowercase", "uppercase"),
}
_MAY_SEE_CASE = re.compile(r"\(\?[a-zA-Z]*[-^]|\\[pP]|\[:|%\{")


def drop_transformations(program: Program) -> Rewritten | None:
    flow = Flow(program)
    leftovers = Leftovers(program, flow)
    changes: dict[int, list[Statement]] = {}
    rules, details = [], []
    for place in sorted(flow.reached):
        effective = program.rules[place]
        rule, dropped = effective.rule, []
        for number, link in enumerate(rule.links):
            if link.has("multiMatch") or not has_own_actions(effective):
                continue
            steps = effective.transformations_of(number)
            kept = needed(steps)
            ends_lower = kept[-1:] == ["lowercase"]
            if ends_lower and _ignores_case(effective) and leftovers.are_unseen_after(place):
                kept.pop()
            # Apache's steps work in place, and some read on into what the one before has left.
            is_safe = kept == steps[: len(kept)] or not program.dialect.apache_transformations
            if kept != steps and is_safe:
                rule = with_link(rule, number, _with_steps(link, kept))
                dropped += [
                    f"t:{s}" for s in dict.fromkeys(steps) if kept.count(s) < steps.count(s)
                ]
        if dropped:
            changes[program.indexes[place]] = [rule]
            rules.append(rule.id)
            details.append(f"Rule {rule.id} needs no {', '.join(dropped)}.")
    return Rewritten(program.edited(changes), tuple(rules), tuple(details)) if rules else None


def needed(steps: list[str]) -> list[str]:
    """Those that give the same bytes for any value."""
    kept: list[str] = []
    for step in steps:
        if step in TRIGGERS and not _possible_after(kept) & set(TRIGGERS[step]):
            continue
        while kept and kept[-1] in _ABSORBS.get(step, ()):
            kept.pop()
        kept.append(step)
    return kept


def _possible_after(steps: list[str]) -> frozenset[int]:
    possible = _ALL
    for step in steps:
        taken, brought = _BYTES.get(step, (frozenset(), _ALL))
        possible = (possible | brought) - taken
    return possible


def _ignores_case(rule: EffectiveRule) -> bool:
    """Nor does it hand the value on, except to the log."""
    head = rule.links[0]
    if head.operator is None or len(rule.links) > 1 or head.has("capture"):
        return False
    if any(each.variable.startswith("MATCHED_VAR") for each in chain(*read_by(rule, 0))):
        return False
    name, pattern = head.operator.name, head.operator.argument
    is_caseless = pattern.startswith("(?i)") and not _MAY_SEE_CASE.search(pattern)
    return name in ("pm", "pmFromFile") or (name == "rx" and is_caseless)


def _with_steps(link: Link, steps: list[str]) -> Link:
    others = tuple(action for action in link.actions if action.name != "t")
    return replace(link, actions=(*others, *(Action("t", step) for step in ("none", *steps))))
