"""The verdicts of earlier requests, for those that the rules cannot tell from them."""

from dataclasses import dataclass

from wafsim.engines.native.fast.evaluator import ScreenedEvaluator
from wafsim.engines.native.fast.reads import Scope
from wafsim.engines.native.fast.signatures import UNTOLD, Signature, Signatures, tells_all
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import Outcome

_VERDICT_BYTES = 1500
_MATCH_BYTES = 2000


@dataclass(frozen=True, slots=True, eq=False)
class Verdict:
    outcome: Outcome
    matched_rules: list[str]


class Precedents(dict[object, Verdict]):
    """By signature. They hold for one screen."""

    def __init__(self, evaluator: ScreenedEvaluator) -> None:
        self._evaluator, self.screen = evaluator, evaluator.screen
        self.signatures = Signatures(evaluator)
        self.screen.memory.holds(self)

    def find(self, exchange: Exchange, signature: Signature | None) -> Verdict | None:
        if signature is None:
            return None
        return self.get(signature) or self.get(_likeness(exchange, signature))

    def keep(self, exchange: Exchange, signature: Signature | None, verdict: Verdict) -> None:
        """Just after the exchange was evaluated, with the signature that it had just before."""
        scope = self._evaluator.scope
        is_sound = self.signatures.guessed_right(exchange, self._evaluator)
        if signature is None or scope is Scope.ALONE or signature[0] == UNTOLD:
            return
        is_general = is_sound and scope is Scope.ALIKE and tells_all(signature, exchange)
        size = _VERDICT_BYTES + _MATCH_BYTES * len(verdict.outcome.matches)
        self.screen.memory.take(size + exchange.total_bytes)
        self[signature if is_general else _likeness(exchange, signature)] = verdict


def _likeness(exchange: Exchange, signature: Signature) -> object:
    """Equal for requests that differ only in their time, and in their connection within a mark."""
    return (
        signature[0],
        *(exchange.method, exchange.uri, exchange.version, exchange.headers, exchange.body),
        exchange.response,
        # These decide what a match rests on.
        *(exchange.provenance, exchange.time is None, exchange.client is None),
    )
