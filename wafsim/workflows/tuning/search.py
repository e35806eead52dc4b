"""Proposes exclusions and replays them, until no more can be done and no attack passes."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.workflows.tuning.bench import Bench, Trial
from wafsim.workflows.tuning.cases import Case, Casebook
from wafsim.workflows.tuning.exclusions import exclusions_for
from wafsim.workflows.tuning.protecting import Protecting
from wafsim.workflows.tuning.rulebook import Rulebook
from wafsim.workflows.tuning.unblocking import Unblocking
from wafsim.workflows.tuning.writer import Files, write_files

MAX_EXCLUSIONS = 2000
FIRST_ID = 50_000

# Below this, to replay only the requests in question saves less than the last full replay costs.
_FEW_REQUESTS = 2000


class Search:
    """Each round adds a cause, gives up on a case, or takes something back for good, so it ends.

    Afterwards, `trial` is a replay of all the traffic with `files`. With `only`, no other
    benign requests than these get exclusions.
    """

    def __init__(
        self,
        bench: Bench,
        book: Rulebook,
        baseline: Trial,
        suspected: Collection[int],
        first_id: int,
        only: set[int] | None = None,
    ) -> None:
        self._bench, self.book, self._first_id = bench, book, first_id
        self._baseline, self._suspected, self._only = baseline, suspected, only
        self.casebook = Casebook()
        self.files, self.trial = self._propose(), baseline
        self._attacks = self._labelled(baseline, "attack")

    @contextmanager
    def finished(self) -> Iterator[None]:
        """Searches, and keeps the last trial open until the block ends."""
        try:
            self._run()
            yield
        finally:
            self._close_trial()

    def _run(self) -> None:
        requests = self._baseline.run.value("SELECT count(*) FROM requests")
        # Under rules that keep state, a part of the traffic gets other verdicts than the whole.
        only_whole = self._baseline.run.facts.engine.keeps_state or requests <= _FEW_REQUESTS
        is_whole = True
        while True:
            if self._improve(is_whole):
                files = self._propose()
                if (files.before, files.after) != (self.files.before, self.files.after):
                    is_whole = only_whole
                    self._try(files, is_whole)
                self.files = files
            elif is_whole:
                return
            else:
                is_whole = True
                self._try(self.files, is_whole)

    @property
    def in_question(self) -> set[int]:
        """The blocked attacks, and the benign requests that were blocked."""
        return self._attacks | self.casebook.cases.keys()

    def lost_attacks(self) -> set[int]:
        before, after = self._baseline.blocked, self.trial.blocked
        lost = {n for n in self._attacks if n not in after or before[n] > after[n]}
        return lost - self.trial.unfinished

    def _propose(self) -> Files:
        exclusions = exclusions_for(self.casebook)
        if len(exclusions) > MAX_EXCLUSIONS:
            raise WafsimError(
                f"this would take {len(exclusions):,} exclusions, and the limit is "
                f"{MAX_EXCLUSIONS:,}, since every request pays for each. Check that the benign "
                "traffic is benign; or use a lower paranoia level, or --free-text"
            )
        return write_files(exclusions, self.book, self._first_id)

    def _close_trial(self) -> None:
        if self.trial is not self._baseline:
            self.trial.run.close()

    def _try(self, files: Files, is_whole: bool) -> None:
        self._close_trial()
        numbers = None if is_whole else self.in_question
        self.trial = self._bench.trial(files, numbers) if files.entries else self._baseline

    def _improve(self, is_whole: bool) -> bool:
        """Whether there was anything to do."""
        exclusions = [each.exclusion for each in self.files.entries]
        cases = self.casebook.cases
        candidates = {*cases, *self._suspected}
        candidates |= self._labelled(self.trial, "benign") if is_whole else set()
        if self._only is not None:
            candidates &= self._only
        pending = {n for n in candidates & self.trial.blocked.keys() if not _is_held(cases.get(n))}
        unblocking = Unblocking(self.book, self.casebook, exclusions)
        for number, exchange, outcome in self._bench.trace(self.files, pending):
            unblocking.advance(cases.setdefault(number, _case(exchange)), exchange, outcome)
        unblocking.conclude()
        lost = self.lost_attacks() if exclusions else set()
        protecting = Protecting(self.book, self.casebook, exclusions)
        for _, exchange, outcome in self._bench.trace(None, lost):
            protecting.restore_block(exchange, outcome)
        return bool(pending or lost)

    @staticmethod
    def _labelled(trial: Trial, label: str) -> set[int]:
        """The blocked requests with a label, in a trial of all the traffic."""
        rows = trial.run.query("SELECT number FROM requests WHERE blocked AND label = ?", (label,))
        return {number for (number,) in rows}


def _is_held(case: Case | None) -> bool:
    return case is not None and case.held is not None


def _case(exchange: Exchange) -> Case:
    status = exchange.response.status if exchange.response else None
    is_suspected = exchange.label is None
    return Case(exchange.id, exchange.client, exchange.method, exchange.uri, status, is_suspected)
