"""The Python half of `m` and `md5`: what a script reads from a transaction, and writes to it.

Each function that Lua calls returns first what a server's C code would have taken, in ns, beyond
the checks and copies that `api.lua` makes too.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain

from wafsim.engines.lua.limits import MAX_MEMORY_BYTES
from wafsim.engines.lua.modsecurity.names import STORES, transformation_named, variable_named
from wafsim.engines.lua.remarks import Remarks
from wafsim.engines.native.actions import set_variable
from wafsim.engines.native.fields import Entry
from wafsim.engines.native.transaction import Effect, Transaction
from wafsim.engines.native.transformations import Transformation
from wafsim.engines.native.transformations.text import before_nul
from wafsim.engines.native.variables import compile_template
from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import Assignment
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.vocabulary import SERVER_VARIABLES

# Lua 5.1's stack takes 8,000 values from one call.
_ENTRIES_PER_PAGE = 1000
_MOST_INPUTS = 50
_NAMES_REMEMBERED = 1024
_BYTES_PER_WRITE = 500
_CRASH = (
    "m.{}: libmodsecurity 3.0.9 aborts its process when a script asks for {}. The replay answered "
    "as for a rule's target."
)


@dataclass(slots=True)
class Visit:
    """What one run of a script does to a transaction. `inputs` names the variables that it read."""

    transaction: Transaction
    inputs: dict[bytes, None] = field(default_factory=dict)
    writes: list[Effect] = field(default_factory=list)
    written: dict[bytes, bytes] = field(default_factory=dict)
    allocated: int = 0
    unread: list[Entry] = field(default_factory=list)

    @property
    def is_out_of_memory(self) -> bool:
        return self.allocated > MAX_MEMORY_BYTES


class Api:
    """Serves the `visit` that is set. Without `prices`, everything is free."""

    visit: Visit

    def __init__(self, dialect: Dialect, transformations: Mapping[str, Transformation]) -> None:
        self.prices: Mapping[str, float] = {}
        self.warnings = Remarks()
        self.is_apache = dialect.apache_lua
        self._dialect = dialect
        self._transformations = transformations
        self._variable = lru_cache(_NAMES_REMEMBERED)(partial(variable_named, dialect=dialect))
        self._step = lru_cache(_NAMES_REMEMBERED)(
            partial(transformation_named, dialect=dialect, known=transformations)
        )

    def getvar(self, name: bytes, *steps: bytes) -> tuple[float, bytes | None]:
        entries = self._collect(name, for_all_values=False)
        price = self._price("key")
        if not entries and self.is_apache:
            return price, None
        spent, value = self._transform(entries[0][1] if entries else b"", steps)
        return price + spent, value if value or self.is_apache else None

    def getvars(self, name: bytes, *steps: bytes) -> tuple[float | bytes, ...]:
        """The number of values, and a page of names and values. `more_values` has the rest."""
        entries = self._collect(name, for_all_values=True)
        priced = [(each, *self._transform(value, steps)) for each, value in entries]
        self.visit.unread = [(each, value) for each, _, value in reversed(priced)]
        price = sum(self._price("value") + ns for _, ns, _ in priced)
        return (price, len(entries), *self.more_values()[1:])

    def more_values(self) -> tuple[float | bytes, ...]:
        unread = self.visit.unread
        page = [unread.pop() for _ in range(min(len(unread), _ENTRIES_PER_PAGE))]
        return (0, *chain.from_iterable(page))

    def setvar(self, name: bytes, value: bytes) -> tuple[float, bool]:
        """Tells whether the collection is one that can be written."""
        visit, name, value = self.visit, before_nul(name), before_nul(value)
        deletes = False
        if self.is_apache:
            name = self._expanded(name)
            deletes, name = name.startswith(b"!"), name.removeprefix(b"!")
        head, dot, key = name.partition(b".")
        collection = _text(head).upper()
        store = visit.transaction.store(collection) if dot and collection in STORES else None
        if store is None:
            return 0, False
        if self.is_apache:
            assignment = Assignment(collection, _text(key), _text(self._expanded(value)), deletes)
            write = set_variable(assignment, self._dialect, expands=False)
        else:
            write = partial(_store, collection, key, value)
        write(visit.transaction)
        visit.writes.append(write)
        visit.written[name.lower()] = stored = store.value(key.lower()) or b""
        self._allocate(len(key) + len(stored) + _BYTES_PER_WRITE, is_kept=True)
        return 0, True

    def upload(self, name: bytes) -> tuple[float, bytes | None]:
        """The content of the uploaded file that has this temporary name."""
        collections = self.visit.transaction.collections
        if "FILES_TMPNAMES" not in collections:
            return 0, None
        names, contents = collections["FILES_TMPNAMES"], collections["FILES_TMP_CONTENT"]
        pairs = zip(names.entries, contents.entries, strict=True)
        return 0, next((content for (_, each), (_, content) in pairs if each == name), None)

    def md5(self, message: bytes) -> tuple[float, bytes]:
        digest = hashlib.md5(message, usedforsecurity=False).digest()
        return self._price("md5") + self._price("md5 byte") * len(message), digest

    def md5_loaded(self) -> float:
        return self._price("md5 loaded")

    def _collect(self, name: bytes, for_all_values: bool) -> list[Entry]:
        variable = self._variable(_text(before_nul(name)), for_all_values=for_all_values)
        target, inputs = variable.target, self.visit.inputs
        if variable.crashes_library:
            asked = target.variable if target else "a variable that does not exist"
            if target and target.key is not None:
                asked = f"a key of {asked}"
            self.warnings.add(_CRASH.format("getvars" if for_all_values else "getvar", asked))
        elif target and target.variable in SERVER_VARIABLES:
            self.warnings.add(f"A script reads {target.variable}, which only a live Apache has.")
        entries = variable.collect(self.visit.transaction)
        if target and len(inputs) < _MOST_INPUTS:
            inputs[entries[0][0] if entries else target.name.encode(errors="replace")] = None
        return entries

    def _transform(self, original: bytes, steps: tuple[bytes, ...]) -> tuple[float, bytes]:
        value, price = original, self._price("value byte") * len(original)
        for written in steps:
            step = self._step(_text(written))
            if written == b"none":
                value = original
            elif step is None:
                self.warnings.add(
                    "A script names a transformation that this version of ModSecurity does not "
                    "offer to scripts, so it is skipped."
                )
            elif step != "none":
                price += self._price(f"t:{step}") + self._price(f"t:{step} byte") * len(value)
                value = self._transformations[step](value)
                self._allocate(len(value))
        return price, value

    def _expanded(self, text: bytes) -> bytes:
        if b"%{" not in text:
            return text
        try:
            return compile_template(_text(text), self._dialect)(self.visit.transaction)
        except WafsimError:
            return text

    def _allocate(self, size: int, is_kept: bool = False) -> None:
        """Python's memory on a script's behalf has the same limit as the script's own."""
        visit = self.visit
        if is_kept or visit.allocated + size > MAX_MEMORY_BYTES:
            visit.allocated += size
        if visit.is_out_of_memory:
            raise MemoryError("not enough memory")

    def _price(self, unit: str) -> float:
        return self.prices.get(unit, 0.0)


def _store(collection: str, key: bytes, value: bytes, transaction: Transaction) -> None:
    if store := transaction.store(collection):
        store.set(key, value)


def _text(written: bytes) -> str:
    return written.decode("utf-8", "surrogateescape")
