"""Runs a plan, and counts what libmodsecurity would do for the same exchange."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field

from wafsim.engines.native.cost_model import recipes as r
from wafsim.engines.native.cost_model.recipes import Cookbook, Recipe
from wafsim.engines.native.cost_model.regex_time import LONG_SEARCH_NS, RegexTimer
from wafsim.engines.native.evaluator import Evaluator
from wafsim.engines.native.fields import Entry
from wafsim.engines.native.operators.base import Found
from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.plan import Plan, PlannedLink, PlannedRule
from wafsim.engines.native.transaction import Effect, Transaction
from wafsim.model.cost import FLOW, PARSING
from wafsim.model.exchange import Exchange
from wafsim.seclang.macros import MACRO
from wafsim.seclang.syntax import to_bytes

_FIRST_VALUES = 8
_FIRST_TESTS = 4
_FIRST_BYTES = 48
_FIRST_REGEX_NS = 500
_NUMBER = re.compile(rb"\s*[+-]?\d")


@dataclass(slots=True, eq=False)
class Tally:
    """One link, and its events in the current exchange. `pattern` is its regex, if fixed."""

    recipe: Recipe
    is_head: bool
    pattern: bytes | None
    parses_number: bool
    events: list[int] = field(default_factory=list)
    actions: int = 0


class WorkCounter(Evaluator):
    """After `evaluate`, `tallies` holds the links that were entered, and `outside` the rest.

    Regex time is in nanoseconds of the machine that `regex_timer` refers to.
    """

    def __init__(self, plan: Plan, persistence: Persistence, regex_timer: RegexTimer) -> None:
        super().__init__(plan, persistence)
        self.tallies: list[Tally] = []
        self.outside: dict[str, dict[str, int]] = {}
        self._regex_timer = regex_timer
        self._cookbook = Cookbook(plan.ruleset)
        self._tally_of: dict[PlannedLink, Tally] = {}
        self._completes: dict[int, Tally] = {}
        # The name and size of each value of the current link, and the time of its regex.
        self._values: list[list[int]] = []
        self._names: list[bytes] = []

    def evaluate(self, exchange: Exchange, now: float) -> Transaction:
        self.tallies, self._controls, self._flow = [], Counter[str](), Counter[str]()
        transaction = super().evaluate(exchange, now)
        self.outside = {PARSING: _parsing_units(transaction), FLOW: self._flow}
        return transaction

    def _link_done(self, tally: Tally) -> None:
        """For a subclass that wants `_names` and `_values`, which the next link replaces."""

    def _run_phase(self, transaction: Transaction, number: int) -> None:
        phase, entered = self._plan.phases[number], len(self.tallies)
        super()._run_phase(transaction, number)
        heads = [tally.recipe for tally in self.tallies[entered:] if tally.is_head]
        searches = self._cookbook.removed_tags + self._controls["ruleRemoveByTag"]
        flow = self._flow
        # The library walks past markers and skipped rules too.
        walked = len(heads) if transaction.interrupted else len(phase.rules) + len(phase.landings)
        flow["rule reached"] += walked
        if searches:
            flow["tag search"] += searches * len(heads)
            flow["tag compared"] += searches * sum(recipe.tags for recipe in heads)

    def _run_link(
        self, transaction: Transaction, rule: PlannedRule, link: PlannedLink
    ) -> list[tuple[bytes, bytes, Found]] | None:
        self._tally = tally = self._tally_of.get(link) or self._new_tally(rule, link)
        self._link = link
        tally.events = self._events = [0] * len(tally.recipe.units)
        tally.actions = 0
        self.tallies.append(tally)
        self._names, self._values = [], []
        findings = super()._run_link(transaction, rule, link)
        if self._names:
            self._link_done(tally)
        return findings

    def _new_tally(self, rule: PlannedRule, link: PlannedLink) -> Tally:
        effective, number = self._plan.effective[rule.index], rule.links.index(link)
        operator = effective.links[number].operator
        name, argument = (operator.name, operator.argument) if operator else ("", "")
        is_fixed_regex = name.startswith("rx") and argument and not MACRO.search(argument)
        recipe = self._cookbook.recipe(effective, number)
        pattern = to_bytes(argument) if is_fixed_regex else None
        tally = Tally(recipe, not number, pattern, parses_number=name == "eq")
        self._tally_of[link] = self._completes[id(link.on_full_match)] = tally
        return tally

    def _collect(self, transaction: Transaction, link: PlannedLink) -> list[Entry]:
        values = super()._collect(transaction, link)
        events, recipe, controls = self._events, self._tally.recipe, self._controls
        events[r.ENTRIES] = 1
        events[r.FIRST_VALUES] = min(len(values), _FIRST_VALUES)
        events[r.FIRST_TESTS] = min(len(values), _FIRST_TESTS)
        for collection, each_key in recipe.walks:
            keys = _size_of(transaction, collection)
            for event, times in each_key:
                events[event] += keys * times
        if controls and link.test:
            # The library searches its lists of exclusions for every target, and for every value.
            looks = recipe.targets + len(values)
            events[r.TAG_SEARCHES] = looks * controls["ruleRemoveTargetByTag"]
            events[r.FIRST_TAG_SEARCH] = min(events[r.TAG_SEARCHES], 1)
            events[r.ID_COMPARISONS] = (
                looks * controls["ruleRemoveTargetById"] + controls["ruleRemoveById"]
            )
        return values

    def _transform(self, link: PlannedLink, name: bytes, value: bytes) -> list[bytes]:
        events, size = self._events, len(value)
        events[r.VALUES] += 1
        events[r.VALUE_BYTES] += size
        events[r.LONG_STRINGS] += (size > r.SHORT_STRING) + (len(name) > r.SHORT_STRING)
        self._names.append(name)
        self._values.append([size, 0])
        forms, at = [value], r.FIRST_STEP
        for _, transformation in link.steps:
            events[at] += 1
            events[at + 1] += len(value)
            value = transformation(value)
            if value != forms[-1]:
                events[at + 2] += 1
                forms.append(value)
            at += r.STEP_EVENTS
        return forms if link.multi_match else forms[-1:]

    def _test(self, transaction: Transaction, link: PlannedLink, value: bytes) -> Found | None:
        events, tally, size = self._events, self._tally, len(value)
        events[r.TESTS] += 1
        events[r.TESTED_BYTES] += size
        events[r.FIRST_BYTES] += size if size < _FIRST_BYTES else _FIRST_BYTES
        if tally.recipe.initials and (rest := value[_FIRST_BYTES:]):
            events[r.INITIALS] += len(rest) - len(rest.translate(None, tally.recipe.initials))
        elif tally.parses_number and not _NUMBER.match(value):
            events[r.EXCEPTIONS] += 1
        start = time.perf_counter_ns()
        try:
            found = super()._test(transaction, link, value)
        finally:
            if tally.pattern:
                self._add_regex_time(tally.pattern, value, time.perf_counter_ns() - start)
        if found and link.captures:
            events[r.CAPTURES] += len(found.captures)
        return found

    def _add_regex_time(self, pattern: bytes, value: bytes, at_most_ns: int) -> None:
        # The search runs a second time, which must not count toward the time-out twice.
        self.heartbeat.begin_step(self.heartbeat.rule)
        ns = self._regex_timer.time(pattern, value, at_most_ns)
        first, short = min(ns, _FIRST_REGEX_NS), min(ns, LONG_SEARCH_NS)
        self._events[r.FIRST_REGEX_NS] += first
        self._events[r.REGEX_NS] += short - first
        self._events[r.LONG_REGEX_NS] += ns - short
        self._values[-1][1] += ns

    def _act(self, transaction: Transaction, effects: list[Effect]) -> None:
        super()._act(transaction, effects)
        if completed := self._completes.get(id(effects)):
            completed.events[r.COMPLETIONS] += 1
            completed.actions += len(effects)
            if completed.recipe.controls:
                self._controls.update(completed.recipe.controls)
            return
        self._tally.actions += len(effects)
        if effects is self._link.on_each_match:
            self._events[r.HITS] += 1
            self._events[r.HIT_BYTES] += self._values[-1][0] if self._values else 0


def _size_of(transaction: Transaction, collection: str) -> int:
    if fields := transaction.collections.get(collection):
        return len(fields.entries)
    store = transaction.tx if collection == "TX" else transaction.stores.get(collection)
    return len(store.by_key) if store else 0


def _parsing_units(transaction: Transaction) -> dict[str, int]:
    scalars, exchange = transaction.scalars, transaction.exchange
    fields = ("REQUEST_HEADERS", "RESPONSE_HEADERS", "REQUEST_COOKIES")
    processor = scalars.get("REQBODY_PROCESSOR", b"").decode()
    return {
        "request": 1,
        "header or cookie": sum(_size_of(transaction, name) for name in fields),
        "argument parsed": _size_of(transaction, "ARGS"),
        "body byte": len(exchange.body) + len(scalars.get("RESPONSE_BODY", b"")),
        **({f"{processor} byte": len(exchange.body)} if processor else {}),
    }
