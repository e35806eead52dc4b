"""Writes a run as outcomes arrive. Rows go to a temporary database, so memory stays flat."""

import json
import random
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.noise import RuleTimes
from wafsim.model.outcome import Outcome
from wafsim.model.rules import Discoveries, LoadedRules
from wafsim.model.trace_text import trace_text, with_id
from wafsim.runs import schema
from wafsim.runs.facts import Facts
from wafsim.runs.keepsakes import Keepsakes, Room
from wafsim.runs.request_columns import OFTEN_ABSENT
from wafsim.runs.run import Run
from wafsim.runs.schema import stored
from wafsim.runs.sheets import Sheet, sheet_of


class Recorder:
    def __init__(self, loaded: LoadedRules, checks_expectations: bool = True) -> None:
        self.checks_expectations, self._rules = checks_expectations, loaded.rules
        self.requests = 0
        self.discovered = Discoveries(
            {rule.id: rule for rule in loaded.rules}, snapshot=dict(loaded.snapshot)
        )
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(schema.CREATE)
        self._totals = Totals()
        self._keepsakes = Keepsakes()
        self._absent_parts = list(OFTEN_ABSENT)
        self._files: dict[str, int] = {}

    @property
    def room(self) -> Room:
        return self._keepsakes.room

    def add(self, batch: Sequence[Exchange], outcomes: Sequence[Outcome], totals: Totals) -> None:
        sheet = sheet_of(batch, outcomes, self._rules, self.checks_expectations, self.room)
        self.add_sheet(sheet, totals)

    def add_sheet(self, sheet: Sheet, totals: Totals, ordinals: int = 0, lines: int = 0) -> None:
        """So many `ordinals` and `lines` are added to those in the sheet."""
        self._totals.add(totals)
        if sheet.rows is None:
            return
        earlier = self.requests
        files = [self._files.setdefault(path, len(self._files) + 1) for path in sheet.files]
        cases = "".join(f"WHEN {own} THEN {file} " for own, file in enumerate(files, 1))
        changes = {(table, 0): "{0} + :earlier" for table in sheet.rows.selections} | {
            ("requests", 1): "CASE typeof({0}) WHEN 'integer' THEN {0} + :ordinals ELSE {0} END",
            ("requests", 2): f"CASE {{0}} {cases} END" if files else "NULL",
            ("requests", 3): "{0} + :lines",
        }
        sheet.rows.copy_to(self._database, changes, earlier=earlier, ordinals=ordinals, lines=lines)
        self.requests += sheet.requests
        self._absent_parts = [part for part in self._absent_parts if part in sheet.absent_parts]
        self._keep(sheet, earlier, ordinals)

    def add_sample(
        self,
        strata: Iterable[tuple[int, int]],
        timed: Iterable[tuple[int, Exchange, Outcome, float]],
        heaviest: float,
        totals: Totals,
    ) -> None:
        """Gives costs to a run of verdicts. `strata` has the stratum of each request by its number,
        and `timed` those that have a cost, with their weights. `totals` are weighted already.
        """
        self._database.executemany("INSERT INTO strata VALUES (?, ?)", strata)
        keepsakes, chance = self._keepsakes, random.Random(0)
        sql = "UPDATE requests SET cost_ns = ?, weight = ? WHERE number = ?"
        for number, exchange, outcome, weight in timed:
            self._database.execute(sql, (outcome.cost_ns, weight, number))
            exchange.id = self.id_of(number)
            keepsakes.offer_slow(number, exchange, outcome.cost_ns or 0, outcome.rule_ns)
            # This thins the sample to a uniform one.
            if chance.random() < weight / heaviest:
                keepsakes.offer_ordinary(number, exchange)
                if outcome.rule_ns is not None:
                    keepsakes.offer_vector(number, outcome.rule_ns)
        self._totals.add_estimates(totals)

    def id_of(self, number: int) -> str:
        rows = self._database.execute("SELECT id FROM requests WHERE number = ?", (number,))
        return schema.restored(rows.fetchone()[0])

    @contextmanager
    def so_far(self, facts: Facts) -> Iterator[Run]:
        """The run up to now, without indexes and kept requests. It is not to be closed."""
        self._database.execute("SAVEPOINT so_far")
        try:
            self._add_totals(replace(facts, notes=[]))
            yield Run(self._database)
        finally:
            self._database.execute("ROLLBACK TO so_far")
            self._database.execute("RELEASE so_far")

    def finish(self, facts: Facts, indexes_requests: bool = True) -> Run:
        self._add_totals(facts)
        self._insert("rule_files", self.discovered.snapshot.items())
        self._insert("cost_vectors", ((n, True, _as_json(v)) for n, v in self._keepsakes.sample))
        for _, number, exchange, vector in self._keepsakes.slowest:
            self._add_exchange(number, exchange)
            if vector is not None:
                self._insert("cost_vectors", [(number, False, _as_json(vector))])
        for number, exchange in self._keepsakes.ordinary:
            self._add_exchange(number, exchange)
        self._insert("sample", ((number,) for number, _ in self._keepsakes.ordinary))
        self._database.executescript(schema.REQUEST_INDEXES * indexes_requests + schema.INDEXES)
        return Run(self._database, files_read=self.discovered.files)

    def _add_totals(self, facts: Facts) -> None:
        facts.absent_parts = self._absent_parts if self.requests else []
        facts.notes += self.discovered.notes
        facts.speed_variation = self._totals.noise.speed_variation
        self._insert("facts", ((name, json.dumps(value)) for name, value in asdict(facts).items()))
        self._insert("files", ((number, stored(path)) for path, number in self._files.items()))
        self._insert("rules", self._rule_rows(facts))
        self._insert("figures", self._totals.figures.items())
        self._insert("work", self._work_rows())
        if facts.engine.basis == "modeled" or self._totals.noise.comparisons or facts.sampling:
            engine = facts.engine
            errors = self._totals.standard_errors(engine.systematic_error, engine.least_error_ns)
            self._insert("errors", errors.items())

    def _insert(self, table: str, rows: Iterable[tuple[object, ...]]) -> None:
        if rows := list(rows):
            slots = ", ".join("?" * len(rows[0]))
            self._database.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({slots})", rows)

    def _keep(self, sheet: Sheet, earlier: int, ordinals: int) -> None:
        keepsakes = self._keepsakes
        texts = (
            (earlier + number, text if ordinal is None else with_id(text, str(ordinals + ordinal)))
            for number, ordinal, size, text in sheet.flagged
            if keepsakes.has_room_for_flagged(size)
        )
        self._insert("exchanges", texts)
        for own, ordinal, exchange, cost_ns, rule_ns in sheet.costed:
            if ordinal is not None:
                exchange.id = str(ordinals + ordinal)
            if rule_ns is not None:
                keepsakes.offer_vector(earlier + own, rule_ns)
            if cost_ns is not None:
                keepsakes.offer_slow(earlier + own, exchange, cost_ns, rule_ns)
                keepsakes.offer_ordinary(earlier + own, exchange)

    def _add_exchange(self, number: int, exchange: Exchange) -> None:
        self._insert("exchanges", [(number, trace_text(exchange))])

    def _rule_rows(self, facts: Facts) -> Iterator[tuple[object, ...]]:
        counts_evaluations = facts.timed and facts.engine.times_rules
        for rule in self.discovered.rules.values():
            cost = self._totals.rules.get(rule.id)
            is_observable = facts.verdict_engine.sees_silent_rules or rule.logs or rule.blocks
            yield (
                stored(rule.id),
                stored(rule.file),
                rule.line,
                rule.phase,
                stored(rule.message),
                json.dumps(rule.tags),
                rule.logs,
                rule.blocks,
                rule.sums_score,
                json.dumps(rule.parts),
                stored(rule.source),
                rule.not_evaluated,
                self._totals.matches[rule.id] if is_observable else None,
                (cost.evaluations if cost else 0) if counts_evaluations else None,
            )

    def _work_rows(self) -> Iterator[tuple[object, ...]]:
        for name, ns in self._totals.outside_ns.items():
            yield None, "outside", name, None, None, ns
        for rule, cost in self._totals.rules.items():
            steps = [
                ("targets", None, cost.targets),
                *(("transformation", name, work) for name, work in cost.transformations.items()),
                ("operator", None, cost.operator),
                ("actions", None, cost.actions),
                *(("variable", name, work) for name, work in cost.variables.items()),
            ]
            yield from ((rule, step, name, w.calls, w.size, w.ns) for step, name, w in steps)


def _as_json(vector: RuleTimes) -> str:
    return json.dumps(dict(vector.items()))
