"""The work that a worker is given. A task pickles, and needs nothing but an engine."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from wafsim.engines.protocol import BatchResult
from wafsim.model.exchange import Exchange
from wafsim.model.rules import LoadedRules

Evaluate = Callable[[Sequence[Exchange]], BatchResult]
Answer = TypeVar("Answer")
_Answer_co = TypeVar("_Answer_co", covariant=True)


class Task(Protocol[_Answer_co]):
    def perform(self, loaded: LoadedRules, evaluate: Evaluate) -> _Answer_co:
        """Calls `evaluate` once, and with the same exchanges each time it is performed."""


@dataclass(frozen=True, slots=True)
class Judging:
    """Gives the outcomes of a batch, and the seconds that they took."""

    batch: Sequence[Exchange]

    def perform(self, loaded: LoadedRules, evaluate: Evaluate) -> tuple[BatchResult, float]:
        began = time.monotonic()
        return evaluate(self.batch), time.monotonic() - began
