"""Finds the rules that a `...ById`, `...ByTag` or `...ByMsg` directive or ctl option means."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator

from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import parse_id_ranges
from wafsim.seclang.dialect import Dialect

PATTERN_MARK = re.compile(r"[\\^$.|?*+()\[\]{}]")


class _Texts:
    """Tags or messages, each with the numbers of its rules."""

    def __init__(self) -> None:
        self.rules: dict[str, list[int]] = {}
        self._joined = ""

    def add(self, text: str, number: int) -> None:
        if text not in self.rules:
            self._joined = ""
        self.rules.setdefault(text, []).append(number)

    def remove(self, text: str, number: int) -> None:
        self.rules[text] = [each for each in self.rules.get(text, ()) if each != number]

    def matching(self, pattern: str) -> Iterator[str]:
        if not pattern or PATTERN_MARK.search(pattern):
            yield from filter(re.compile(pattern).search, self.rules)
            return
        # One scan of them all is far faster than a search in each. No rule file holds a NUL.
        joined = self._joined = self._joined or "\0".join(("", *self.rules, ""))
        end = 0
        while (at := joined.find(pattern, end)) >= 0:
            end = joined.index("\0", at)
            yield joined[joined.rindex("\0", 0, at) + 1 : end]


class RuleFinder:
    """Rules are numbered from 0 in the order that they are added."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._ids: list[tuple[int, int]] = []
        self._tags, self._messages = _Texts(), _Texts()
        self._message_of: dict[int, str] = {}

    def add(self, rule_id: str, tags: Iterable[str], message: str) -> None:
        number = len(self._ids)
        insort(self._ids, (int(rule_id or 0), number))
        self.describe(number, tags, message)

    def describe(self, number: int, tags: Iterable[str], message: str) -> None:
        """Tags add up, and a message replaces the last."""
        for tag in tags:
            self._tags.add(tag, number)
        if message:
            if number in self._message_of:
                self._messages.remove(self._message_of[number], number)
            self._message_of[number] = message
            self._messages.add(message, number)

    def find(self, name: str, argument: str) -> frozenset[int]:
        if name.endswith("ById"):
            return frozenset(
                number
                for ids in parse_id_ranges(argument, self._dialect)
                for _, number in self._ids[self._place(ids.start) : self._place(ids.stop)]
            )
        texts = self._tags if name.endswith("ByTag") else self._messages
        if not self._dialect.selects_rules_by_regex:
            return frozenset(texts.rules.get(argument, ()))
        try:
            return frozenset(n for text in texts.matching(argument) for n in texts.rules[text])
        except re.error as error:
            raise WafsimError(f"{name}: '{argument}' is not a valid pattern: {error}") from None

    def find_for_control(self, option: str, value: str) -> frozenset[int]:
        """`value` is all that follows `ctl:option=`."""
        selection = value.partition(";")[0] if "Target" in option else value
        if option == "ruleRemoveTargetById" and not self._dialect.loose_target_exclusions:
            selection = str(parse_id_ranges(selection, self._dialect)[0].start)
        return self.find(option, selection)

    def _place(self, rule_id: int) -> int:
        return bisect_left(self._ids, (rule_id, 0))
