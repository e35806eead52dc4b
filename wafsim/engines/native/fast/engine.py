"""The native engine with its fast path, which it takes whenever no cost is asked for."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from wafsim.engines.native.engine import NativeEngine, NativeSpec
from wafsim.engines.native.fast.evaluator import ScreenedEvaluator
from wafsim.engines.native.fast.precedents import Precedents, Verdict
from wafsim.engines.native.meters import Reading
from wafsim.engines.protocol import BatchResult, Heartbeat
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange, Response

_LOOK_AHEAD = 250
_HEADERS = ((b"Host", b"www.example.com"), (b"User-Agent", b"wafsim"), (b"Accept", b"*/*"))
_PAGE = Response(200, ((b"Content-Type", b"text/html"),), b"page")
# It shows which rules an ordinary request reaches.
_ORDINARY = Exchange(b"GET", b"/index.html", headers=_HEADERS, response=_PAGE)


class FastEngine(NativeEngine):
    """A batch of one takes the plain path, which tests no value that the rules leave out. So a
    request that is tried again alone hangs only if it would with costs.
    """

    def __init__(self, spec: NativeSpec) -> None:
        super().__init__(spec)
        self._plain = self._evaluator
        self._ahead = _LOOK_AHEAD
        self._screened: ScreenedEvaluator | None = None
        if not spec.costing.timed:
            self._prepared()

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        self._evaluator = self._plain if timed or len(batch) == 1 else self._prepared()
        if self._evaluator is self._plain or self._scripts:
            return super().run(batch, timed, heartbeat)
        self._evaluator.heartbeat = heartbeat
        verdicts: list[Verdict] = []
        while len(verdicts) < len(batch):
            self._judge_some(batch, verdicts, heartbeat)
        outcomes = [verdict.outcome for verdict in verdicts]
        totals = Totals(_matches_in(verdicts))
        return BatchResult(outcomes, totals, self._timeline.persistence.take_changes())

    def restore(self, state: Mapping[Hashable, object]) -> bool:
        """The worker before may have died while it looked ahead, and blamed the wrong request."""
        self._ahead = 1
        return super().restore(state)

    def _judge_some(
        self, batch: Sequence[Exchange], verdicts: list[Verdict], heartbeat: Heartbeat
    ) -> None:
        """Adds those of the next requests, as long as the screen stays the same."""
        precedents, advance = self._precedents, self._timeline.advance
        exchanges = batch[len(verdicts) : len(verdicts) + self._ahead]
        heartbeat.begin_request(len(verdicts))
        signatures = precedents.signatures.of_all(exchanges)
        for exchange, signature in zip(exchanges, signatures, strict=True):
            now = advance(exchange)
            if not (verdict := precedents.get(signature)):
                heartbeat.begin_request(len(verdicts))
                verdict = self._judge(exchange, now)
            verdicts.append(verdict)
            if precedents is not self._precedents:
                return

    def _prepared(self) -> ScreenedEvaluator:
        if self._screened is None:
            self._screened = ScreenedEvaluator(self._plan, self._timeline.persistence)
            if not self._scripts:
                self._screened.evaluate(_ORDINARY, 0)
                self._screened.renew()
            self._precedents = Precedents(self._screened)
        return self._screened

    def _judge(self, exchange: Exchange, now: float) -> Verdict:
        # Again, since the guesses about bodies may have changed.
        signature = self._precedents.signatures.of(exchange)
        if known := self._precedents.find(exchange, signature):
            return known
        screened = self._prepared()
        transaction = screened.evaluate(exchange, now)
        self._timeline.save(transaction)
        verdict = Verdict(self._outcome(Reading(transaction)), transaction.matched_rules)
        if screened.screen is self._precedents.screen:
            self._precedents.keep(exchange, signature, verdict)
        else:
            self._precedents = Precedents(screened)
        return verdict


def _matches_in(verdicts: list[Verdict]) -> Counter[str]:
    """Most verdicts list the same rules, so each list is gone through once."""
    lists = Counter[tuple[str, ...]]()
    for verdict, times in Counter(verdicts).items():
        lists[tuple(verdict.matched_rules)] += times
    matches = Counter[str]()
    for rules, times in lists.items():
        for rule in rules:
            matches[rule] += times
    return matches
