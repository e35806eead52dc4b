"""Runs one script in the kind of VM that the user chose, and sees what the other kind changes."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.modsecurity.api import Api, Visit
from wafsim.engines.lua.modsecurity.library import REUSE, Script, ScriptLibrary
from wafsim.engines.lua.modsecurity.prices import StartTimer
from wafsim.engines.lua.modsecurity.script_vm import BrokenVmError, Call, ScriptVm
from wafsim.engines.native.persistent import OpenCollection
from wafsim.engines.native.transaction import Transaction
from wafsim.model import script_figures as names

# A larger state is surveyed after only some calls, so that the mean time stays that of this many.
_ENTRIES_SURVEYED_PER_CALL = 20


@dataclass(frozen=True, slots=True)
class Result:
    """`figures` are what the call adds to the script's; `ns` is the sum of their parts."""

    visit: Visit
    matched: bool
    failed: bool
    ns: int
    figures: dict[str, int]


class Runner:
    def __init__(self, script: Script, library: ScriptLibrary, api: Api) -> None:
        self.access = FileAccess(script.files)
        self._script, self._api = script, api
        new_vm = partial(ScriptVm, script, library, api, self.access)
        self._fresh = new_vm(is_kept=False)
        self._kept = new_vm(is_kept=True) if library.mode == REUSE else None
        self._survivors = set[str]()
        self._survey_every = 1
        self._differences = 0

    def run(
        self,
        transaction: Transaction,
        argument: bytes | None,
        seed: int,
        timer: StartTimer | None,
        beat: Callable[[], None],
    ) -> Result:
        """Without a timer, the figures hold no times. `beat` gives the next run a full time-out."""
        figures = Counter({names.CALLS: 1})
        start_ns = timer.next_ns() if timer else 0
        if self._kept:
            with _undone(transaction):
                fresh = self._fresh.call(transaction, argument, seed)
            if timer:
                figures[names.WITH_NEW_VMS] = start_ns + sum(fresh.ns)
            self._survey_fresh_vm(seed)
            beat()
            start_ns = 0 if self._kept.has_run else start_ns
            call = self._kept.call(transaction, argument, seed)
            if self._differ(call, fresh):
                figures.update(self._report_difference(self._matches(call) != self._matches(fresh)))
        else:
            call = self._fresh.call(transaction, argument, seed)
            if timer:
                figures.update(names.SURVIVOR + name for name in self._survey_fresh_vm(seed))
        if call.error:
            figures[names.ERRORS] = 1
            self._api.warnings.add(f"Lua error in {call.error}.")
        if timer:
            figures.update(dict(zip(names.PARTS, (start_ns, *call.ns), strict=True)))
            figures[names.SOURCE_COMPILING] = self._fresh.compile_ns
        ns = start_ns + sum(call.ns)
        return Result(call.visit, self._matches(call), not call.succeeded, ns, figures)

    def _matches(self, call: Call) -> bool:
        if self._api.is_apache:
            return call.answer is not None
        return call.answer not in (None, b"", b"\0")

    def _survey_fresh_vm(self, seed: int) -> set[str]:
        """What this call would have left to the next. No earlier call has a part in that."""
        found = set[str]()
        if seed % self._survey_every == 0:
            with suppress(BrokenVmError):
                found, size = self._fresh.survivors()
                self._survey_every = 1 + size // _ENTRIES_SURVEYED_PER_CALL
        self._survivors |= found
        return found

    def _differ(self, kept: Call, fresh: Call) -> bool:
        return (self._matches(kept), kept.visit.written, kept.error) != (
            self._matches(fresh),
            fresh.visit.written,
            fresh.error,
        )

    def _report_difference(self, is_in_verdict: bool) -> list[str]:
        """Returns the figures to count. Without a survivor, chance made the difference."""
        self._differences += 1
        if self._differences.bit_count() == 1:
            # Ever more rarely, since a kept VM's state can grow with every call.
            for vm in filter(None, (self._fresh, self._kept)):
                with suppress(BrokenVmError):
                    self._survivors |= vm.survivors()[0]
        if not self._survivors:
            return []
        changed = "its verdict" if is_in_verdict else "what it sets"
        self._api.warnings.add(
            f"With --lua-vm reuse, globals of {self._script.path} that survive from one call to "
            f"the next change {changed}: {names.listed(self._survivors)}. A server starts a new VM "
            "for each call."
        )
        return [names.CHANGED_BY_REUSE, *(names.SURVIVOR + name for name in self._survivors)]


@contextmanager
def _undone(transaction: Transaction) -> Iterator[None]:
    """Takes back what a script writes meanwhile."""
    stores, keys = dict(transaction.stores), dict(transaction.record_keys)
    scores = dict(transaction.scores_added)
    saved = [
        (store, dict(store.by_key), isinstance(store, OpenCollection) and store.changed)
        for store in (transaction.tx, *stores.values())
    ]
    yield
    transaction.stores, transaction.record_keys, transaction.scores_added = stores, keys, scores
    for store, entries, changed in saved:
        store.by_key = entries
        if isinstance(store, OpenCollection):
            store.changed = changed
