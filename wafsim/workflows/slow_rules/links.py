"""The links of a rule set that run a regular expression."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from wafsim.engines.native.operators import TAKE_PATTERNS
from wafsim.engines.native.operators.patterns import (
    PCRE2_DEFAULT_LIMIT,
    configured_limits,
    escaped_as_apache_does,
)
from wafsim.model.display import printable
from wafsim.model.errors import Position
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.macros import MACRO
from wafsim.seclang.presets import is_preset
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Operator, to_bytes
from wafsim.workflows.slow_rules.reach import reach_of
from wafsim.workflows.slow_rules.subject import Subject
from wafsim.workflows.stored.definitions import Definitions

_TAKE_MACROS = ("rx", "rxGlobal")
_OWN_LIMIT = re.compile(rb"((?:\(\*[A-Z_]+(?:=\d+)?\))*?)\(\*LIMIT_MATCH=(\d{1,10})\)")
# A rule that was switched off has only its text.
_NAMES_PATTERN = re.compile(r"(?i)@(?:rx|verify|rsub|gsbLookup|validateHash)")


@dataclass(frozen=True, slots=True)
class PatternLink:
    """`number` counts from 1. With an `obstacle`, it cannot be measured."""

    rule: str
    position: Position
    number: int
    is_negated: bool
    subject: Subject
    obstacle: str | None = None


def pattern_links(ruleset: RuleSet) -> Iterator[PatternLink]:
    rules = [e for e in effective_rules(ruleset) if isinstance(e, EffectiveRule) and not e.removed]
    constants = cache(Definitions(ruleset, {rule.id: rule for rule in rules}, {}, {}).tx_settings)
    for rule in (each for each in rules if not is_preset(each.rule)):
        if (why := rule.rule.not_evaluated) and _NAMES_PATTERN.search(rule.rule.source):
            nothing = Subject("rx", b"", (), reach_of(rule, 0, ruleset.settings), rule.dialect, ())
            why = f"the rule is switched off: {printable(why)}"
            yield PatternLink(rule.id, rule.rule.position, 1, False, nothing, why)
        for index, link in enumerate(rule.links):
            operator = link.operator
            if not operator or operator.name not in TAKE_PATTERNS:
                continue
            pattern, obstacle = to_bytes(operator.argument), None
            if operator.name in _TAKE_MACROS and MACRO.search(operator.argument):
                pattern, obstacle = _expanded(operator, constants(), ruleset)
            # With multiMatch, the operator first gets the value as it was sent.
            steps = () if link.has("multiMatch") else tuple(rule.transformations_of(index))
            reach = reach_of(rule, index, ruleset.settings)
            pattern, limits = _with_own_limit(pattern, configured_limits(ruleset))
            subject = Subject(operator.name, pattern, steps, reach, ruleset.dialect, limits)
            yield PatternLink(
                rule.id, link.position, index + 1, operator.negated, subject, obstacle
            )


def _with_own_limit(pattern: bytes, limits: tuple[int, ...]) -> tuple[bytes, tuple[int, ...]]:
    """A limit in the pattern is measured as a configured one is, since growth shows without it."""
    if not (found := _OWN_LIMIT.match(pattern)):
        return pattern, limits
    steps = min(max(int(found[2]), 1), limits[0] if limits else PCRE2_DEFAULT_LIMIT)
    return found[1] + pattern[found.end() :], (steps, *limits[1:])


def _expanded(
    operator: Operator, constants: Mapping[str, str], ruleset: RuleSet
) -> tuple[bytes, str | None]:
    def value(macro: re.Match[str]) -> str:
        is_tx = macro["variable"].upper() == "TX"
        return constants.get((macro["key"] or "").lower(), macro[0]) if is_tx else macro[0]

    text = MACRO.sub(value, operator.argument)
    if unknown := MACRO.search(text):
        return to_bytes(text), f"{printable(unknown[0])} is known only as a request runs"
    escapes = operator.name == "rx" and ruleset.dialect.escapes_macros_in_regex
    return escaped_as_apache_does(to_bytes(text)) if escapes else to_bytes(text), None
