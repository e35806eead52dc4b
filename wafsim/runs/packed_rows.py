"""Rows on their way from a worker into a run, as a small database that SQLite copies by itself."""

import sqlite3
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

Columns = Sequence[Sequence[Any]]

_ROWS_AT_ONCE = 16
# It came with SQLite 3.36.
_CAN_SERIALIZE = hasattr(sqlite3.Connection, "serialize")


@dataclass(frozen=True, slots=True)
class PackedRows:
    """`selections` has an SQL expression for each column of each table. A column with one value
    throughout is not in the `image`, but among the `constants`.
    """

    image: bytes
    selections: dict[str, list[str]]
    constants: dict[str, object]

    @classmethod
    def of(cls, tables: Mapping[str, Columns]) -> Self:
        """Binding a value takes longer than storing it, so as few as possible are bound."""
        selections: dict[str, list[str]] = {}
        constants: dict[str, object] = {}
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("BEGIN")
            for table, columns in tables.items():
                bound: dict[str, Sequence[Any]] = {}
                selections[table] = selection = []
                for place, column in enumerate(columns):
                    name = f"{table}_{place}"
                    if _counts_up(column):
                        constants[name] = column[0] - 1
                        selection.append(f"(rowid + :{name})")
                    elif column[-1] == column[0] and column.count(column[0]) == len(column):
                        constants[name] = column[0]
                        selection.append(f":{name}")
                    else:
                        bound[name] = _quick_to_bind(column)
                        selection.append(name)
                _fill(database, table, bound or {"unused": range(len(columns[0]))})
            database.commit()
            return cls(_image_of(database), selections, constants)

    def copy_to(
        self, database: sqlite3.Connection, changes: Mapping[tuple[str, int], str], **values: object
    ) -> None:
        """`changes` are by table and column: SQL with `{0}` for the value, and any `:values`."""
        database.commit()
        if _CAN_SERIALIZE:
            database.execute("ATTACH ':memory:' AS packed")
            database.deserialize(self.image, name="packed")
            self._copy(database, changes, values)
            return
        with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
            (path := Path(folder, "rows")).write_bytes(self.image)
            database.execute("ATTACH ? AS packed", (str(path),))
            self._copy(database, changes, values)

    def _copy(
        self,
        database: sqlite3.Connection,
        changes: Mapping[tuple[str, int], str],
        values: dict[str, object],
    ) -> None:
        for table, selection in self.selections.items():
            columns = ", ".join(
                changes.get((table, place), "{0}").format(column)
                for place, column in enumerate(selection)
            )
            database.execute(
                f"INSERT INTO main.{table} SELECT {columns} FROM packed.{table} ORDER BY rowid",
                self.constants | values,
            )
        database.commit()
        database.execute("DETACH packed")


def _fill(database: sqlite3.Connection, table: str, columns: dict[str, Sequence[Any]]) -> None:
    database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
    values = chain.from_iterable(zip(*columns.values(), strict=True))
    left, row = len(next(iter(columns.values()))), f"({', '.join('?' * len(columns))})"
    for rows in (_ROWS_AT_ONCE, 1):
        if times := left // rows:
            sql = f"INSERT INTO {table} VALUES {', '.join([row] * rows)}"
            groups = zip(*[values] * (rows * len(columns)), strict=False)
            database.executemany(sql, islice(groups, times))
            left %= rows


def _counts_up(column: Sequence[Any]) -> bool:
    first, last = column[0], column[-1]
    is_likely = type(first) is type(last) is int and last - first == len(column) - 1
    return is_likely and list(column) == list(range(first, last + 1))


def _quick_to_bind(column: Sequence[Any]) -> Sequence[Any]:
    """sqlite3 first looks in vain for an adapter for `bytes` and `bool`."""
    kind = type(column[0])
    if kind in (bytes, bool) and len(set(map(type, column))) == 1:
        return list(map(bytearray if kind is bytes else int, column))
    return column


def _image_of(database: sqlite3.Connection) -> bytes:
    if _CAN_SERIALIZE:
        return database.serialize()
    with tempfile.TemporaryDirectory(prefix="wafsim-") as folder:
        with closing(sqlite3.connect(path := Path(folder, "rows"))) as copy:
            database.backup(copy)
        return path.read_bytes()
