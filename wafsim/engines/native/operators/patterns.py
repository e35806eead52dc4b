"""Regular expression operators."""

import re
from dataclasses import dataclass

from wafsim.engines.native import regex
from wafsim.engines.native.operators.base import FOUND, Found, Test
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.transformations.text import before_nul
from wafsim.seclang.ruleset import RuleSet

_APACHE_DEFAULT_LIMIT = 1500
PCRE2_DEFAULT_LIMIT = 10_000_000


def compile_pattern(pattern: bytes, ruleset: RuleSet) -> regex.Regex:
    return regex.Regex(pattern, regex.line_flags(ruleset.dialect), *configured_limits(ruleset))


def step_limit(ruleset: RuleSet) -> int:
    """A pattern that takes fewer steps from each start reaches no limit."""
    return min((PCRE2_DEFAULT_LIMIT, *configured_limits(ruleset)))


def configured_limits(ruleset: RuleSet) -> tuple[int, ...]:
    """Of steps and of depth, or none in a dialect that ignores them."""
    settings = ruleset.settings
    limits = settings.match_limit, settings.match_depth_limit
    honoured = limits if ruleset.dialect.honours_match_limit else ()
    return tuple(limit or _APACHE_DEFAULT_LIMIT for limit in honoured)


def escaped_as_apache_does(pattern: bytes) -> bytes:
    """ModSecurity 2 treats all of a pattern that has a macro as it does text for its log.

    That leaves `| * ^ $ { }` their meaning, and makes a backspace a word boundary.
    """
    escaped = re.sub(rb"[()?:.+\\\[\]/]", rb"\\\g<0>", before_nul(pattern))
    return escaped.replace(b"\b", rb"\b").replace(b"\v", rb"\v")


@dataclass(frozen=True, slots=True)
class PatternTest:
    pattern: regex.Regex

    def __call__(self, value: bytes, _: Transaction) -> Found | None:
        spans = self.pattern.search(value)
        if spans is None:
            return None
        return Found(spans[0], [span and value[span[0] : span[1]] for span in spans])


def first_match(pattern: bytes, ruleset: RuleSet) -> Test:
    if not pattern:
        return lambda *_: FOUND
    return PatternTest(compile_pattern(pattern, ruleset))


def every_match(pattern: bytes, ruleset: RuleSet) -> Test:
    if not pattern:
        return lambda *_: FOUND
    search_all = compile_pattern(pattern, ruleset).search_all

    def test(value: bytes, _: Transaction) -> Found | None:
        spans: dict[int, regex.Span] = {}
        taken = 0
        for match in search_all(value):
            # A group that took no part leaves a gap, yet does not move the next match's numbers.
            spans |= {number: span for number, span in enumerate(match, taken) if span}
            taken += len(match) - match.count(None)
        if not spans:
            return None
        numbered = map(spans.get, range(max(spans) + 1))
        return Found(spans[0], [span and value[span[0] : span[1]] for span in numbered])

    return test
