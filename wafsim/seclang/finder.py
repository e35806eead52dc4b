"""Finds the rules that a `...ById`, `...ByTag` or `...ByMsg` directive or ctl option means."""

import re
from bisect import bisect_left, insort
from collections.abc import Iterable

from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import parse_id_ranges
from wafsim.seclang.dialect import Dialect


class RuleFinder:
    """Rules are numbered from 0 in the order that they are added."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._ids: list[tuple[int, int]] = []
        self._tags: dict[str, list[int]] = {}
        self._messages: dict[str, list[int]] = {}

    def add(self, rule_id: str, tags: Iterable[str], message: str) -> None:
        number = len(self._ids)
        insort(self._ids, (int(rule_id or 0), number))
        self.describe(number, tags, message)

    def describe(self, number: int, tags: Iterable[str], message: str) -> None:
        for tag in tags:
            self._tags.setdefault(tag, []).append(number)
        if message:
            self._messages.setdefault(message, []).append(number)

    def find(self, name: str, argument: str) -> frozenset[int]:
        if name.endswith("ById"):
            return frozenset(
                number
                for ids in parse_id_ranges(argument, self._dialect)
                for _, number in self._ids[self._place(ids.start) : self._place(ids.stop)]
            )
        texts = self._tags if name.endswith("ByTag") else self._messages
        if not self._dialect.selects_rules_by_regex:
            return frozenset(texts.get(argument, ()))
        try:
            search = re.compile(argument).search
        except re.error as error:
            raise WafsimError(f"{name}: '{argument}' is not a valid pattern: {error}") from None
        return frozenset(number for text in filter(search, texts) for number in texts[text])

    def find_for_control(self, option: str, value: str) -> frozenset[int]:
        """`value` is all that follows `ctl:option=`."""
        selection = value.partition(";")[0] if "Target" in option else value
        if option == "ruleRemoveTargetById" and not self._dialect.loose_target_exclusions:
            selection = str(parse_id_ranges(selection, self._dialect)[0].start)
        return self.find(option, selection)

    def _place(self, rule_id: int) -> int:
        return bisect_left(self._ids, (rule_id, 0))
