"""What libmodsecurity does for each event in a chain link, in units that have a cost.

A link counts its events in a list. For each place in that list, its `Recipe` gives the units of
work that one such event means. Prediction and fitting both go through it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wafsim.seclang.actions import parse_assignment, split_control
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.macros import MACRO
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Action, Directive, Link, Target, to_bytes
from wafsim.seclang.vocabulary import (
    COLLECTIONS,
    PERSISTENT_COLLECTIONS,
    UPDATE_TARGET_DIRECTIVES,
)

Units = Mapping[str, float]

(
    ENTRIES, VALUES, FIRST_VALUES, VALUE_BYTES, LONG_STRINGS, NAME_VALUES, COUNTED_VALUES,
    KEY_SEARCHES, KEY_COMPARISONS, TAG_SEARCHES, FIRST_TAG_SEARCH, ID_COMPARISONS,
    TESTS, FIRST_TESTS, TESTED_BYTES, FIRST_BYTES, INITIALS,
    FIRST_REGEX_NS, REGEX_NS, LONG_REGEX_NS, EXCEPTIONS, CAPTURES,
    HITS, HIT_BYTES, COMPLETIONS, FIRST_STEP,
) = range(26)  # fmt: skip
# From FIRST_STEP on, each transformation counts its calls, bytes and changed values.
STEP_EVENTS = 3
TARGET_EVENTS = slice(ENTRIES, TESTS)
OPERATOR_EVENTS = slice(TESTS, HITS)
ACTION_EVENTS = slice(HITS, FIRST_STEP)

# A long search runs as fast in the library as here. A short one finds the caches colder there.
KNOWN_COSTS = {"regex ns, long": 1.0}
# A longer std::string is allocated.
SHORT_STRING = 15
# Short values repeat, so the processor has learnt their branches. libinjection also stops early.
_BRANCHY = ("detectSQLi", "detectXSS", "pm")
_ARGUMENT_NAMES = ("ARGS_NAMES", "ARGS_GET_NAMES", "ARGS_POST_NAMES")
_STORES = PERSISTENT_COLLECTIONS | {"TX"}
_SAME_AS = {
    **dict.fromkeys(("eq", "ge", "gt", "le", "lt"), "number"),
    **dict.fromkeys(("beginsWith", "endsWith", "streq", "within"), "string"),
    "strmatch": "contains",
    "containsWord": "contains",
    "rxGlobal": "rx",
    "pmFromFile": "pm",
    "ipMatchFromFile": "ipMatch",
    "noMatch": "unconditionalMatch",
}
# Operators that are rare, or need files, share the costs of the others.
_OWN_COSTS = (
    "contains", "detectSQLi", "detectXSS", "ipMatch", "number", "pm", "rx", "string",
    "unconditionalMatch", "validateByteRange", "validateUrlEncoding", "validateUtf8Encoding",
)  # fmt: skip


def price(costs: Mapping[str, float], units: Units) -> float:
    return sum(costs.get(unit, 0.0) * amount for unit, amount in units.items())


class Walk(NamedTuple):
    """A target that goes through a whole collection, and the events that each key there means."""

    collection: str
    events: tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Recipe:
    """`controls` counts the `ctl` options that a full match adds to the library's lists.

    `initials` are the bytes with which the phrases of `@pm` start.
    """

    rule: str
    units: list[Units]
    steps: list[str]
    targets: int
    walks: list[Walk]
    tags: int
    controls: Counter[str]
    initials: bytes

    def step_of(self, event: int) -> str:
        if event >= FIRST_STEP:
            return f"t:{self.steps[(event - FIRST_STEP) // STEP_EVENTS]}"
        return "targets" if event < TESTS else "operator" if event < HITS else "actions"


class Cookbook:
    def __init__(self, ruleset: RuleSet) -> None:
        self._data = ruleset.data
        directives = Counter(
            each.name for each in ruleset.statements if isinstance(each, Directive)
        )
        self.removed_tags = directives["SecRuleRemoveByTag"] + directives["SecRuleRemoveByMsg"]
        # The library keeps updates in lists, and goes through them for every link.
        updates = Counter(
            each.name.endswith("ById")
            for each in ruleset.statements
            if isinstance(each, Directive) and each.name in UPDATE_TARGET_DIRECTIVES
            for _ in each.targets
        )
        self._updates_by_id, self._updates_by_tag = updates[True], updates[False]

    def recipe(self, rule: EffectiveRule, number: int) -> Recipe:
        link, steps = rule.links[number], rule.transformations_of(number)
        targets = [target for target in link.targets if not target.excludes]
        excluded = [each for each in rule.updated_targets if each.excludes] if number == 0 else []
        actions = rule.actions_of(number)
        tags = list(link.values("tag"))
        long_tags = sum(len(tag) > SHORT_STRING for tag in tags)
        tag_search = {"tag search": 1, "tag compared": len(tags), "long tag compared": long_tags}
        entry = Counter[str]({"rule": number == 0, "link": link.operator is not None})
        entry.update(_entry_units(link, targets))
        if link.operator:
            entry["update compared"] = self._updates_by_id
            entry.update({unit: n * self._updates_by_tag for unit, n in tag_search.items()})
        searches = sum(each.is_regex for each in excluded)
        units: dict[int, Units] = {
            ENTRIES: entry,
            VALUES: {
                "value": 1,
                "value, multiMatch": link.has("multiMatch"),
                "exclusion searched": searches,
                "exclusion compared": len(excluded) - searches,
            },
            VALUE_BYTES: {"value byte": 1},
            LONG_STRINGS: {"long name or value": 1},
            FIRST_VALUES: {"value, first 8": 1},
            NAME_VALUES: {"argument name": 1},
            COUNTED_VALUES: {"value counted": 1},
            KEY_SEARCHES: {"key searched": 1},
            KEY_COMPARISONS: {"key compared": 1},
            TAG_SEARCHES: tag_search,
            FIRST_TAG_SEARCH: {"tag, first": len(tags)},
            ID_COMPARISONS: {"id compared": 1},
            **self._operator_units(link),
            HITS: _hit_units(link),
            HIT_BYTES: {"matched byte": 1},
            COMPLETIONS: _completion_units(actions, logs=number == 0 and rule.logs),
        }
        listed = [units.get(event, {}) for event in range(FIRST_STEP)]
        for step in steps:
            listed += [{f"t:{step}": 1}, {f"t:{step} byte": 1}, {"value changed": 1}]
        controls = Counter(split_control(each.value or "")[0] for each in _named(actions, "ctl"))
        walks = [walk for target in targets if (walk := _walk(target, link))]
        initials = b"".join({each[:1] for each in self._phrases(link)})
        initials = initials.lower() + initials.upper()
        return Recipe(rule.id, listed, steps, len(targets), walks, len(tags), controls, initials)

    def _operator_units(self, link: Link) -> dict[int, Units]:
        if link.operator is None:
            return {}
        name = _SAME_AS.get(link.operator.name, link.operator.name)
        argument = link.operator.argument
        unit = f"@{name}" if name in _OWN_COSTS else "@other"
        macros = len(MACRO.findall(argument))
        test: dict[str, float] = {unit: 1, "macro": macros}
        byte: dict[str, float] = {f"{unit} byte": 1}
        initial: dict[str, float] = {}
        # The first calls find the caches cold.
        first: dict[str, float] = {f"{unit}, first": 1}
        if name == "rx":
            # A pattern with a macro is compiled anew for every value.
            test |= _compiling(argument) if macros else {}
            first["@rx, first, per doubling of size"] = math.log2(len(argument) + 1)
        elif name == "pm":
            # Each byte is looked up in a binary tree of the letters that can follow.
            phrases = self._phrases(link)
            initials = {each[:1].lower() for each in phrases}
            initial["@pm initial"] = 1
            initial["@pm initial, per doubling of phrases"] = math.log2(len(phrases) + 1)
            byte["@pm byte, per doubling of initials"] = math.log2(len(initials) + 1)
            first["@pm, first, per doubling of phrases"] = math.log2(len(phrases) + 1)
        return {
            TESTS: test,
            FIRST_TESTS: first,
            TESTED_BYTES: byte,
            FIRST_BYTES: _first_bytes(byte) if name in _BRANCHY else {},
            # A short search is timed with Python's call around it, which weighs on the figure.
            FIRST_REGEX_NS: {"regex ns, first 500": 1},
            REGEX_NS: {"regex ns": 1},
            LONG_REGEX_NS: {"regex ns, long": 1},
            INITIALS: initial,
            EXCEPTIONS: {"exception": 1},
            CAPTURES: {"capture": 1},
        }

    def _phrases(self, link: Link) -> list[bytes]:
        if link.operator is None or link.operator.name not in ("pm", "pmFromFile"):
            return []
        words = link.operator.argument.split()
        if link.operator.name == "pm":
            return list(map(to_bytes, words))
        lines = (line for key in words for line in self._data[key].split(b"\n"))
        return [line for line in lines if line and not line.startswith(b"#")]


def _entry_units(link: Link, targets: list[Target]) -> Counter[str]:
    argument = link.operator.argument if link.operator else ""
    units = Counter[str]()
    units["argument byte"] = len(argument)
    units["long argument"] = len(argument) > 1000
    units["macro in argument"] = len(MACRO.findall(argument))
    for target in targets:
        units["count"] += target.counts
        if target.variable not in COLLECTIONS:
            units["variable"] += 1
        elif target.variable == "XML":
            units["XML target"] += 1
        elif target.key is None or target.is_regex:
            units["collection"] += 1
        else:
            units["stored key" if target.variable in _STORES else "key"] += 1
        if target.is_regex and target.variable in _STORES:
            units.update(_compiling(target.key or ""))
    return units


def _first_bytes(byte: Units) -> Units:
    """Prices the start of a value apart from the rest, by taking it out of `byte` again."""
    return {f"{unit}, first": n for unit, n in byte.items()} | {u: -n for u, n in byte.items()}


def _compiling(pattern: str) -> dict[str, int]:
    return {"pattern compiled": 1, "pattern byte compiled": len(pattern)}


def _walk(target: Target, link: Link) -> Walk | None:
    if target.variable not in COLLECTIONS or not (target.key is None or target.is_regex):
        return None
    excluded = [each for each in link.targets if each.excludes and each.variable == target.variable]
    takes_all = not target.is_regex
    searches = sum(each.is_regex for each in excluded)
    events = {
        KEY_SEARCHES: searches if takes_all else 1,
        KEY_COMPARISONS: takes_all * (len(excluded) - searches),
        NAME_VALUES: takes_all and target.variable in _ARGUMENT_NAMES,
        COUNTED_VALUES: takes_all and target.counts,
    }
    listed = tuple((event, int(times)) for event, times in events.items() if times)
    return Walk(target.variable, listed) if listed else None


def _hit_units(link: Link) -> Units:
    assignments = list(link.values("setvar"))
    sums = [(parse_assignment(each).value or "").startswith(("+", "-")) for each in assignments]
    return {
        "match": link.operator is not None,
        "setvar": len(assignments),
        "setvar, first": bool(assignments),
        "setvar that adds": sum(sums),
        "macro": _macros(assignments),
        "line logged": link.has("multiMatch"),
    }


def _completion_units(actions: tuple[Action, ...], logs: bool) -> Units:
    texts = [each.value or "" for each in _named(actions, "msg", "logdata", "initcol", "setenv")]
    tags = len(_named(actions, "tag"))
    return {
        "full match": 1,
        "action": len(actions) - tags - len(_named(actions, "setvar", "t", "id", "phase", "ver")),
        "tag": tags,
        "text": len(texts),
        "macro": _macros(texts),
        "line logged": logs,
        "tag logged": logs * tags,
    }


def _named(actions: Iterable[Action], *names: str) -> list[Action]:
    return [action for action in actions if action.name in names]


def _macros(texts: Iterable[str]) -> int:
    return sum(len(MACRO.findall(text)) for text in texts)
