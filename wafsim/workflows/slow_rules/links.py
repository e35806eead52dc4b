"""The links of a rule set that run a regular expression."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from wafsim.engines.native.operators.identifiers import CHECKS
from wafsim.engines.native.operators.patterns import configured_limits, escaped_as_apache_does
from wafsim.model.display import printable
from wafsim.model.errors import Position
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.macros import MACRO
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Operator, to_bytes
from wafsim.workflows.slow_rules.reach import reach_of
from wafsim.workflows.slow_rules.subject import Subject
from wafsim.workflows.stored.definitions import Definitions

_TAKE_MACROS = ("rx", "rxGlobal")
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
    for rule in rules:
        if (why := rule.rule.not_evaluated) and _NAMES_PATTERN.search(rule.rule.source):
            nothing = Subject("rx", b"", (), reach_of(rule, 0, ruleset.settings), rule.dialect, ())
            why = f"the rule is switched off: {printable(why)}"
            yield PatternLink(rule.id, rule.rule.position, 1, False, nothing, why)
        for index, link in enumerate(rule.links):
            operator = link.operator
            if not operator or operator.name not in (*_TAKE_MACROS, *CHECKS):
                continue
            pattern, obstacle = to_bytes(operator.argument), None
            if operator.name in _TAKE_MACROS and MACRO.search(operator.argument):
                pattern, obstacle = _expanded(operator, constants(), ruleset)
            # With multiMatch, the operator first gets the value as it was sent.
            steps = () if link.has("multiMatch") else tuple(rule.transformations_of(index))
            reach = reach_of(rule, index, ruleset.settings)
            limits = configured_limits(ruleset)
            subject = Subject(operator.name, pattern, steps, reach, ruleset.dialect, limits)
            yield PatternLink(
                rule.id, link.position, index + 1, operator.negated, subject, obstacle
            )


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
