"""The entry files that were found, kept in a temporary database: a store can hold millions.

The second in a file's name and the unique id behind it identify a transaction.
"""

import os
import weakref
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from wafsim.model.errors import WafsimError

if TYPE_CHECKING:
    import sqlite3

SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
# The pool of the files that the user named. Each folder with an index has another.
NAMED = 0

_CREATE = """
PRAGMA cache_size = -500;
PRAGMA journal_mode = OFF;
CREATE TABLE entries (pool, name, folder, root, origin, store, place);
CREATE INDEX by_name ON entries (name, pool);
CREATE INDEX by_store ON entries (store, place, name);
"""


class Listing:
    """`origin` numbers the source that led to a file, and `store` the store that it belongs to."""

    def __init__(self, root_of: Callable[[str], str]) -> None:
        self._root_of = lru_cache(maxsize=16)(root_of)
        self._claims = 0
        self._is_empty = True

    def add(self, pool: int, folder: str, name: str, origin: int | None = None) -> None:
        """A file that is reached in several ways is kept once."""
        self._is_empty = False
        sql = "SELECT folder FROM entries WHERE name = ? AND pool IN (?, ?)"
        known = [os.fsdecode(each) for (each,) in self._run(sql, os.fsencode(name), pool, NAMED)]
        if known and (pool != NAMED or os.path.realpath(folder) in map(os.path.realpath, known)):
            return
        texts = map(os.fsencode, (name, folder, self._root_of(folder)))
        self._run("INSERT INTO entries VALUES (?, ?, ?, ?, ?, NULL, NULL)", pool, *texts, origin)

    def claim(self, pool: int, name: str, store: int) -> bool:
        """Whether the entry is in the pool. It goes to the store, unless one has it already."""
        sql = "SELECT rowid, store FROM entries WHERE name = ? AND pool = ? ORDER BY store, rowid"
        for suffix in ("", *SUFFIXES):
            if found := next(self._run(sql, os.fsencode(name + suffix), pool), None):
                self._claims += 1
                if found[1] is None:
                    sql = "UPDATE entries SET store = ?, place = ? WHERE rowid = ?"
                    self._run(sql, store, self._claims, found[0])
                return True
        return False

    def roots(self, store: int | None) -> list[str]:
        """The storage directories of a store's files, or of the named files that are in none."""
        sql = "SELECT DISTINCT root FROM entries WHERE store IS ?1 AND (?1 NOT NULL OR pool = ?2)"
        return [os.fsdecode(root) for (root,) in self._run(sql, store, NAMED)]

    def give_rest(self, root: str, store: int) -> None:
        sql = "UPDATE entries SET store = ? WHERE store IS NULL AND pool = ? AND root = ?"
        self._run(sql, store, NAMED, os.fsencode(root))

    def origins(self, store: int) -> list[int]:
        sql = "SELECT DISTINCT origin FROM entries WHERE store = ? AND origin NOT NULL"
        return [origin for (origin,) in self._run(sql, store)]

    def count(self, store: int) -> int:
        return sum(n for (n,) in self._run("SELECT count(*) FROM entries WHERE store = ?", store))

    def files(self, store: int, *, claimed: bool) -> Iterator[tuple[str, str]]:
        """Names and folders: those claimed in the order of the claims, the others by name."""
        place = "NOT NULL" if claimed else "IS NULL"
        sql = f"SELECT name, folder FROM entries WHERE store = ? AND place {place}"
        for name, folder in self._run(f"{sql} ORDER BY place, name", store):
            yield os.fsdecode(name), os.fsdecode(folder)

    def _run(self, sql: str, *values: object) -> Iterator[Any]:
        if self._is_empty:
            return iter(())
        database = self._database
        try:
            return database.execute(sql, values)
        except database.OperationalError as error:
            cause = f"cannot list the audit log's files in a temporary file: {error}; set TMPDIR"
            raise WafsimError(cause) from None

    @cached_property
    def _database(self) -> "sqlite3.Connection":
        import sqlite3  # Most traffic has no such files, and starts faster without.

        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        database.executescript(_CREATE)
        return database
