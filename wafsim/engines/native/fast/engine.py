"""The native engine with its fast path, which it takes whenever no cost is asked for."""

from collections import Counter
from collections.abc import Sequence

from wafsim.engines.native.engine import NativeEngine, NativeSpec
from wafsim.engines.native.fast.evaluator import ScreenedEvaluator
from wafsim.engines.native.fast.precedents import Precedents, Verdict
from wafsim.engines.native.fast.signatures import Signature
from wafsim.engines.native.meters import Reading
from wafsim.engines.protocol import BatchResult, Heartbeat
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange, Response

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
        self._screened: ScreenedEvaluator | None = None
        if not spec.costing.timed:
            self._prepared()

    def run(self, batch: Sequence[Exchange], timed: bool, heartbeat: Heartbeat) -> BatchResult:
        self._evaluator = self._plain if timed or len(batch) == 1 else self._prepared()
        if self._evaluator is self._plain or self._scripts:
            return super().run(batch, timed, heartbeat)
        self._evaluator.heartbeat = heartbeat
        advance, verdicts = self._timeline.advance, []
        for exchange in heartbeat.through(batch):
            now, precedents = advance(exchange), self._precedents
            signature = precedents.signature_of(exchange)
            verdicts.append(precedents.get(signature) or self._judge(exchange, now, signature))
        outcomes = [verdict.outcome for verdict in verdicts]
        totals = Totals(_matches_in(verdicts))
        return BatchResult(outcomes, totals, self._timeline.persistence.take_changes())

    def _prepared(self) -> ScreenedEvaluator:
        if self._screened is None:
            self._screened = ScreenedEvaluator(self._plan, self._timeline.persistence)
            if not self._scripts:
                self._screened.evaluate(_ORDINARY, 0)
                self._screened.renew()
            self._precedents = Precedents(self._screened)
        return self._screened

    def _judge(self, exchange: Exchange, now: float, signature: Signature | None) -> Verdict:
        if known := self._precedents.of_equal(exchange, signature):
            return known
        screened = self._prepared()
        transaction = screened.evaluate(exchange, now)
        self._timeline.save(transaction)
        verdict = Verdict(self._outcome(Reading(transaction)), transaction.matched_rules)
        if screened.screen is self._precedents.screen:
            self._precedents.keep(exchange, signature, screened.scope, verdict)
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
