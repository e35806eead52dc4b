"""A finished run: opened from a file or fresh from a replay, and only ever read."""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from wafsim.model.cost import RuleCost, Totals, Work
from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.rules import RuleInfo
from wafsim.model.trace import exchange_from_json
from wafsim.runs import schema
from wafsim.runs.facts import Facts
from wafsim.runs.outputs import staged_output
from wafsim.runs.schema import restored

_SQLITE = b"SQLite format 3\0"


class Timed(NamedTuple):
    """The requests that have a cost, or that a sample stands for."""

    requests: int
    total_ns: int


class Run:
    """`position` is its file, if it was opened from one. `files_read` are those that scripts
    opened, which only a fresh run knows.
    """

    def __init__(
        self,
        database: sqlite3.Connection,
        position: Position | None = None,
        files_read: Collection[Path] = (),
    ) -> None:
        self.files_read = files_read
        self._database = database
        self.position = position
        self.facts = Facts.from_json(
            {name: json.loads(value) for name, value in self.query("SELECT name, json FROM facts")}
        )

    @classmethod
    def open(cls, path: Path) -> Self:
        position = Position(str(path))
        if not path.is_file():
            raise WafsimError("no such run file", position)
        try:
            uri = f"{path.resolve().as_uri()}?mode=ro"
            return cls(
                _migrated(sqlite3.connect(uri, uri=True, check_same_thread=False), position),
                position,
            )
        except (sqlite3.Error, ValueError, KeyError, TypeError) as error:
            raise WafsimError(f"not a wafsim run file, or damaged ({error})", position) from None

    def save(self, path: Path) -> None:
        with staged_output(path) as staged, closing(sqlite3.connect(staged)) as copy:
            try:
                self._database.backup(copy)
            except sqlite3.Error as error:
                raise WafsimError(f"cannot write it: {error}", Position(str(path))) from None

    def close(self) -> None:
        self._database.close()

    def query(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        try:
            rows = self._database.execute(sql, parameters)
            # Not `yield from`, which would close the cursor after the database is closed.
            for row in rows:  # noqa: UP028
                yield row
        except sqlite3.DatabaseError as error:
            raise WafsimError(f"the run is damaged or closed: {error}", self.position) from None

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        return next(self.query(sql, parameters), (None,))[0]

    @cached_property
    def rules(self) -> dict[str, RuleInfo]:
        """In load order."""
        rows = self.query(
            "SELECT id, file, line, phase, message, tags, logs, blocks, sums_score, parts, source,"
            " not_evaluated FROM rules ORDER BY rowid"
        )
        return {info.id: info for info in map(_rule_info, rows)}

    @cached_property
    def totals(self) -> Totals:
        totals = Totals()
        totals.figures.update(dict(self.query("SELECT name, value FROM figures")))
        for rule, matches, evaluations in self.query("SELECT id, matches, evaluations FROM rules"):
            if matches is not None:
                totals.matches[restored(rule)] = matches
            if evaluations is not None:
                totals.rules[restored(rule)] = RuleCost(evaluations)
        for rule, step, name, *numbers in self.query(
            "SELECT rule, step, name, calls, size, ns FROM work"
        ):
            if step == "outside":
                totals.outside_ns[name] = numbers[-1]
            elif step == "transformation":
                totals.rules[rule].transformations[name] = Work(*numbers)
            elif step == "variable":
                totals.rules[rule].variables[name] = Work(*numbers)
            else:
                setattr(totals.rules[rule], step, Work(*numbers))
        return totals

    @cached_property
    def timed(self) -> Timed:
        """Asked once, because it reads every request."""
        if sampling := self.facts.sampling:
            return Timed(sampling.requests, sampling.total_ns)
        return self.timed_where("TRUE")

    def timed_where(self, condition: str, parameters: Sequence[object] = ()) -> Timed:
        """Of the requests that meet a condition in SQL."""
        # Without the weights, the index of costs is all that is read.
        sums = "count(cost_ns), ifnull(sum(cost_ns), 0)"
        if self.facts.sampling:
            sums = "total(weight), total(weight * cost_ns)"
        row = next(self.query(f"SELECT {sums} FROM requests WHERE {condition}", parameters))
        return Timed(*map(round, row))

    @cached_property
    def errors(self) -> dict[str, int]:
        """The standard error of each rule's total cost. Empty if the run cannot tell."""
        return dict(self.query("SELECT rule, ns FROM errors"))

    def rule_files(self) -> dict[str, bytes]:
        return dict(self.query("SELECT name, content FROM rule_files ORDER BY rowid"))

    def exchange(self, number: int) -> Exchange | None:
        """None unless the request is among the slowest, flagged or sampled ones that were kept."""
        for text, path, place in self.query(
            "SELECT json, path, position FROM exchanges JOIN requests ON requests.number = request"
            " LEFT JOIN files ON files.number = file WHERE request = ?",
            (number,),
        ):
            exchange = exchange_from_json(json.loads(text))
            # The native engine derives UNIQUE_ID from it.
            exchange.position = None if path is None else Position(restored(path), place)
            return exchange
        return None


def is_run_file(name: str) -> bool:
    """By its first bytes; or by its suffix, so that an empty or cut-off run is reported as one."""
    path = Path(name).expanduser()
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE or path.suffix == ".wafsim"
    except OSError:
        return False


def _migrated(database: sqlite3.Connection, position: Position) -> sqlite3.Connection:
    if database.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
        raise WafsimError("not a wafsim run file", position)
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > schema.FORMAT_VERSION:
        raise WafsimError(f"this run has format {version}, which needs a newer wafsim", position)
    for older in range(version, schema.FORMAT_VERSION):
        database.executescript(schema.MIGRATIONS[older])
    return database


def _rule_info(row: Sequence[Any]) -> RuleInfo:
    rule, file, line, phase, message, tags, logs, blocks, sums_score, parts, source, reason = row
    return RuleInfo(
        restored(rule),
        restored(file),
        line,
        phase,
        restored(message),
        tuple(json.loads(tags)),
        bool(logs),
        bool(blocks),
        bool(sums_score),
        tuple(json.loads(parts)),
        restored(source),
        reason,
    )
