"""A *probe* tests the patterns of several rules at once, as alternatives.

It asks that none matches, and is negated. So whatever else goes wrong, such as PCRE's limit or a
pattern that does not compile, counts as a match.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from wafsim.engines.native.regex import check_pattern
from wafsim.engines.native.transformations import TRIGGERS
from wafsim.model.errors import WafsimError
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Target, to_bytes
from wafsim.workflows.optimizing.compiler.guards import can_be_guarded, tested_by

# Among others, a pattern loses the shortcuts that keep it linear, or from being searched at all.
# These bound what a hostile value can make of that. Honest ones take a few steps a byte.
LONGEST_VALUE = 512
_MOST_STEPS = 10_000
# Compiled, a pattern may have 64 KB. This leaves room for another PCRE's larger code.
_MARGIN = b"(?:%s)" % (b"a" * 2000)
# What means something else among other patterns: references, named groups, recursion, conditions,
# verbs, quoting and comments that run to the end, and macros.
_OUT_OF_PLACE = re.compile(
    r"\\[1-9gkGKQ]|\(\?(?![:=!>]|<[=!]|[-ims]+[:)])|\(\*|%\{|\n|\{[\d,]* [\d, ]*\}|\{,"
)
_ESCAPED_BACKSLASH = re.compile(r"\\[\\(]")
# Few honest values hold the bytes that these act on.
_SELDOM_ACTING = (
    *("cssDecode", "escapeSeqDecode", "htmlEntityDecode", "jsDecode", "removeNulls"),
    *("replaceComments", "replaceNulls", "utf8toUnicode"),
)
# The only bytes that each can take out of a value.
_TAKES = {
    **dict.fromkeys(("urlDecode", "urlDecodeUni"), b"%+0123456789ABCDEFUabcdefu"),
    **{step: TRIGGERS[step] for step in ("compressWhitespace", "lowercase", "removeWhitespace")},
    "cmdLine": TRIGGERS["cmdLine"],
}
_ANY = bytes(range(256))

# Targets of one variable that are read as one, because exclusions stand among them.
Reading = tuple[Target, ...]


class Shortcut(NamedTuple):
    """A value that `steps` leave without any of `triggers` is one that a longer chain gives too."""

    steps: tuple[str, ...]
    left_out: tuple[str, ...]

    @property
    def triggers(self) -> frozenset[int]:
        return frozenset(byte for step in self.left_out for byte in TRIGGERS[step])


def shortcut(chain: Iterable[str], busy: Collection[str] = ()) -> Shortcut:
    """A step can go if what would make it act is still there at the end. `busy` ones stay."""
    steps: list[str] = []
    left_out: list[str] = []
    taken: set[int] = set()
    for step in reversed(list(chain)):
        if step in _SELDOM_ACTING and step not in busy and taken.isdisjoint(TRIGGERS[step]):
            left_out.insert(0, step)
        else:
            steps.insert(0, step)
            taken.update(_TAKES.get(step, _ANY))
    return Shortcut(tuple(steps), tuple(left_out))


def can_be_probed(rule: EffectiveRule) -> bool:
    head = rule.links[0]
    return (
        can_be_guarded(rule)
        and head.operator is not None
        and head.operator.name == "rx"
        and not (head.operator.negated or head.has("multiMatch"))
        and bool(head.operator.argument)
        and not _OUT_OF_PLACE.search(_ESCAPED_BACKSLASH.sub("_", head.operator.argument))
        and "RESPONSE_BODY" not in (target.variable for target in head.targets)
        and _compiles(to_bytes(head.operator.argument))
    )


def readings_of(rule: EffectiveRule) -> list[Reading]:
    """They hold no fewer values than the rule tests."""
    own, tested = rule.rule.links[0].targets, tested_by(rule)
    is_as_written = own == rule.links[0].targets
    narrowed = {target.variable for target in own if target.excludes and is_as_written}
    readings: list[Reading] = [(each,) for each in tested if each.variable not in narrowed]
    for variable in sorted(narrowed & {target.variable for target in tested}):
        readings.append(tuple(target for target in own if target.variable == variable))
    return list(dict.fromkeys(readings))


def probe_pattern(rules: Iterable[EffectiveRule], triggers: Collection[int] = ()) -> str:
    """It matches a short value that has none of the bytes, and that none of the rules matches."""
    patterns = (rule.links[0].operator.argument for rule in rules if rule.links[0].operator)
    choices = [*[any_of(triggers)] * bool(triggers), *(f"(?:{each})" for each in patterns)]
    too_long, found = f"(?s:.{{{LONGEST_VALUE + 1}}})", "|".join(dict.fromkeys(choices))
    return rf"(*LIMIT_MATCH={_MOST_STEPS})\A(?!{too_long}|(?s:.*?)(?:{found}))"


def fits(pattern: str) -> bool:
    return _compiles(to_bytes(pattern) + _MARGIN)


def any_of(values: Iterable[int]) -> str:
    """A character class."""
    members = set(values)
    starts = sorted(byte for byte in members if byte - 1 not in members)
    ends = sorted(byte for byte in members if byte + 1 not in members)
    spans = (
        rf"\x{start:02x}" + rf"-\x{end:02x}" * (end > start)
        for start, end in zip(starts, ends, strict=True)
    )
    return f"[{''.join(spans)}]"


def _compiles(pattern: bytes) -> bool:
    try:
        check_pattern(pattern)
    except WafsimError:
        return False
    return True
