"""Tries one proposal after another, each on top of those that were kept."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from wafsim.analysis.paired_costs import CostChange
from wafsim.analysis.requests import name_request
from wafsim.workflows.fixing.effect import Step
from wafsim.workflows.optimizing.bench import RISK, Bench, Candidate, Difference, Timed
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.compiler.rewrites import REWRITES, Habits, Rewrite, compiled
from wafsim.workflows.optimizing.report import Change, ChangedVerdict, Saving, Total
from wafsim.workflows.optimizing.tradeoffs.offer import Offer

# Told each step, and each change once it is decided.
Listener = Callable[[Step | Change], None]

_EXAMPLES = 5
_MOST_REFINEMENTS = 3


class Search:
    """`current` has all that was kept. `source` is the original with the trade-offs alone."""

    def __init__(
        self, bench: Bench, habits: Habits, skipped: Collection[str], show_secrets: bool,
        tell: Listener,
    ) -> None:  # fmt: skip
        self.changes: list[Change] = []
        self.current, self.source = bench.original, bench.original.program
        self._bench, self._habits, self._skipped = bench, habits, skipped
        self._show_secrets, self._tell = show_secrets, tell
        self._rewrites: list[Rewrite] = []
        self._last_edits: list[Callable[[Program], Program]] = []
        # Of the original's time.
        self._left = 1.0

    def try_rewrites(self) -> None:
        for rewrite in REWRITES:
            change = Change(rewrite.name, "same-verdict", rewrite.title, "skipped")
            if rewrite.name not in self._skipped:
                self._tell(Step(rewrite.title))
                change = replace(change, status="idle")
                if rewritten := rewrite.apply(self.current.program, self._habits):
                    change = replace(change, rules=rewritten.rules, details=rewritten.details)
                    change, _ = self._tried(change, rewritten.program)
            self._rewrites += [rewrite] * (change.status == "kept")
            self._record(change)

    def try_offers(self, offers: Iterable[Offer]) -> None:
        for offer in offers:
            if self._skipped and {offer.name, offer.name.partition(":")[0]} & set(self._skipped):
                self._record(replace(_described(offer), status="skipped"))
            elif offer.objection:
                details = (*offer.details, offer.objection)
                self._record(replace(_described(offer), status="unsafe", details=details))
            else:
                self._record(self._try_offer(offer))

    def total(self) -> Total | None:
        if self.current is self._bench.original:
            return None
        self._tell(Step("Timing all together"))
        if (timed := self._bench.time_total(self.current)) is None:
            return None
        self._left = 1 + timed.cost.change.mean
        return Total(_saving(timed, 1), round(timed.cost.before_ns), round(timed.cost.after_ns))

    def _try_offer(self, offer: Offer) -> Change:
        for attempt in range(_MOST_REFINEMENTS + 1):
            self._tell(Step(offer.title))
            source = self.source if offer.goes_last else offer.edit(self.source)
            last_edits = [*self._last_edits, *[offer.edit] * offer.goes_last]
            program, _ = compiled(source, self._habits, self._rewrites)
            for edit in last_edits:
                program = edit(program)
            change, differences = self._tried(_described(offer), program)
            if change.status == "kept":
                self.source, self._last_edits = source, last_edits
            uris = list(map(self._uri, differences))
            narrower = offer.refine(uris) if uris and attempt < _MOST_REFINEMENTS else None
            if narrower is None:
                break
            offer = narrower
        return change

    def _tried(self, change: Change, program: Program) -> tuple[Change, Sequence[Difference]]:
        candidate = self._bench.load(program)
        if differences := self._bench.differences(candidate):
            examples = tuple(map(self._example, differences[:_EXAMPLES]))
            change = replace(change, verdicts_changed=len(differences), examples=examples)
            return replace(change, status="changes-verdicts"), differences
        timed = self._bench.time(self.current, candidate)
        change = replace(change, saving=timed and _saving(timed, self._left))
        if timed is None or not timed.saves:
            return replace(change, status="no-saving"), ()
        self._keep(candidate, timed.cost)
        return replace(change, status="kept"), ()

    def _keep(self, candidate: Candidate, cost: CostChange) -> None:
        self.current = candidate
        self._left *= 1 + cost.change.mean

    def _record(self, change: Change) -> None:
        self.changes.append(change)
        self._tell(change)

    def _uri(self, difference: Difference) -> bytes:
        sql = "SELECT uri FROM requests WHERE number = ?"
        return bytes(self._bench.baseline.value(sql, (difference.number,)))

    def _example(self, difference: Difference) -> ChangedVerdict:
        named = name_request(self._bench.baseline, difference.number, self._show_secrets)
        return ChangedVerdict(*named, difference.before, difference.after)


def _described(offer: Offer) -> Change:
    return Change(
        offer.name, "trade-off", offer.title, "idle", offer.rules, offer.details, offer.gives_up
    )


def _saving(timed: Timed, scale: float) -> Saving:
    change = timed.cost.change
    ends = (change.mean, change.high(RISK), change.low(RISK))
    share, low, high = (round(-each * scale, 4) for each in ends)
    return Saving(share, low, high, timed.pairs)
