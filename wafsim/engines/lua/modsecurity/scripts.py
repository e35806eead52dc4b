"""A rule set's scripts, as the native engine's plan calls them, with their costs and remarks.

A script runs once for each request. A meter that repeats a request gets the same results again,
and one that rehearses gets no match, so neither disturbs a VM or a count.
"""

import time
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from wafsim.engines.lua.modsecurity.api import Api
from wafsim.engines.lua.modsecurity.library import ScriptLibrary
from wafsim.engines.lua.modsecurity.prices import StartTimer, unit_prices
from wafsim.engines.lua.modsecurity.runner import Result, Runner
from wafsim.engines.lua.modsecurity.script_vm import BrokenVmError
from wafsim.engines.native.cost_model.unit_costs import UnitCosts
from wafsim.engines.native.meters import Reading
from wafsim.engines.native.scripting import ScriptCall, ScriptFailedError
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.transformations import transformations_of
from wafsim.engines.native.transformations.text import before_nul
from wafsim.engines.protocol import Heartbeat
from wafsim.model.cost import RuleCost, Totals
from wafsim.model.display import printable
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome
from wafsim.model.rules import Discoveries
from wafsim.model.script_figures import ScriptKey
from wafsim.seclang.ruleset import RuleSet


class _Site(NamedTuple):
    script: str
    rule: str
    entry: str


class _AbandonedError(Exception):
    """The request cannot be finished. The arguments are the cause and the rule."""


class Scripts:
    def __init__(self, library: ScriptLibrary, ruleset: RuleSet, unit_costs: UnitCosts) -> None:
        self.library = library
        self._unit_costs = unit_costs
        self._api = Api(ruleset.dialect, transformations_of(ruleset))
        self._runners = {
            name: Runner(script, library, self._api) for name, script in library.scripts.items()
        }
        self.snapshot = ruleset.snapshot() | {n: s.source for n, s in library.scripts.items()}
        self._journal: list[tuple[_Site, Result]] | None = None
        self._transaction: Transaction | None = None
        self._at = 0
        self._inside_ns = 0
        self.begin_batch(False, Heartbeat())

    def bind(self, script: str, rule: str, entry: str) -> ScriptCall:
        return partial(self._call, _Site(script, rule, entry))

    def clock(self) -> int:
        """Nanoseconds that stand still while a script runs."""
        return time.perf_counter_ns() - self._inside_ns

    def begin_batch(self, timed: bool, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        self._timer = self._start_timer if timed else None
        self._costs: dict[str, RuleCost] = {}
        self._figures = {name: Counter[str]() for name in self._runners}

    def serve(
        self,
        exchange: Exchange,
        read: Callable[[Exchange], Reading],
        conclude: Callable[[Reading], Outcome],
    ) -> Outcome:
        """One request: `read` runs the rules, and `conclude` gets its reading with the scripts'."""
        journal: list[tuple[_Site, Result]] = []
        self._journal = journal
        try:
            outcome = conclude(self._booked(read(exchange), journal))
        except _AbandonedError as error:
            outcome = Outcome("error", failure=error.args[0], failed_rule=error.args[1])
        finally:
            self._journal = self._transaction = None
        warnings = self._api.warnings.take()
        for script in dict.fromkeys(site.script for site, _ in journal):
            warnings += self._runners[script].access.warnings.take()
        return replace(outcome, warnings=warnings) if warnings else outcome

    def end_batch(self, totals: Totals) -> Discoveries:
        """Adds the scripts' costs and figures to `totals`."""
        totals.add(Totals(rules=self._costs))
        discoveries = Discoveries()
        for name, script in self.library.scripts.items():
            key = ScriptKey(self.library.runtime, self.library.mode, printable(str(script.path)))
            totals.figures.update(key.named(self._figures[name]))
            found = self._runners[name].access.take_discoveries()
            read = {script.folder + file: content for file, content in found.snapshot.items()}
            found.snapshot = {file: read[file] for file in read if file not in self.snapshot}
            discoveries.add(found)
        return discoveries

    @cached_property
    def _start_timer(self) -> StartTimer:
        """Made on first use, because it and the prices take time to calibrate."""
        self._api.prices = unit_prices(self._unit_costs)
        return StartTimer(self.library.runtime)

    def _call(self, site: _Site, transaction: Transaction, value: bytes | None = None) -> bool:
        if self._journal is None:
            return False
        start = time.perf_counter_ns()
        if transaction is not self._transaction:
            self._transaction, self._at = transaction, 0
        if self._at < len(self._journal):
            result = self._journal[self._at][1]
            for write in result.visit.writes:
                write(transaction)
        else:
            result = self._run(site, transaction, value)
            self._journal.append((site, result))
        self._at += 1
        transaction.script_inputs = result.visit.inputs
        self._inside_ns += time.perf_counter_ns() - start
        if result.failed and value is not None and self._api.is_apache:
            raise ScriptFailedError
        return result.matched

    def _run(self, site: _Site, transaction: Transaction, value: bytes | None) -> Result:
        if value is not None:
            value = before_nul(value) if self._api.is_apache else value or None
        # For math.random, which must decide alike in every replay and every worker.
        seed = zlib.crc32(transaction.scalars.get("UNIQUE_ID", b""), self._at) >> 1
        beat = partial(self._heartbeat.begin_step, self._heartbeat.rule)
        try:
            return self._runners[site.script].run(transaction, value, seed, self._timer, beat)
        except BrokenVmError as error:
            raise _AbandonedError(str(error), site.rule) from None

    def _booked(self, reading: Reading, journal: list[tuple[_Site, Result]]) -> Reading:
        for site, result in journal:
            self._figures[site.script].update(result.figures)
        if reading.cost_ns is None:
            return reading
        rule_ns = Counter(reading.rule_ns or {})
        for site, result in journal:
            cost = self._costs.get(site.rule) or self._costs.setdefault(site.rule, RuleCost())
            work = cost.actions if site.entry == "exec" else cost.operator
            work.ns += result.ns
            # The meter has counted the operators and actions that it knows.
            work.calls += site.entry == "SecRuleScript"
            rule_ns[site.rule] += result.ns
        added_ns = sum(result.ns for _, result in journal)
        return Reading(reading.transaction, reading.cost_ns + added_ns, dict(rule_ns))
