"""Chooses the few requests of which a run keeps more than a row, in bounded memory."""

import heapq
import random

from wafsim.model.exchange import Exchange
from wafsim.model.noise import RuleTimes

SAMPLE_SIZE = 1000
SLOWEST_KEPT = 100
MAX_SLOWEST_BYTES = 64 * 2**20
MAX_FLAGGED_KEPT = 10_000
MAX_FLAGGED_BYTES = 64 * 2**20


class Keepsakes:
    def __init__(self) -> None:
        self.sample: list[tuple[int, RuleTimes]] = []
        self.slowest: list[tuple[int, int, Exchange, RuleTimes | None]] = []
        self._random = random.Random(0)
        self._vectors_seen = 0
        self._slowest_bytes = 0
        self._flagged = 0
        self._flagged_bytes = 0

    def offer_vector(self, number: int, vector: RuleTimes) -> None:
        """Reservoir sampling: every request is equally likely to stay."""
        self._vectors_seen += 1
        if len(self.sample) < SAMPLE_SIZE:
            self.sample.append((number, vector))
        elif (slot := self._random.randrange(self._vectors_seen)) < SAMPLE_SIZE:
            self.sample[slot] = (number, vector)

    def offer_slow(
        self, number: int, exchange: Exchange, cost_ns: int, vector: RuleTimes | None
    ) -> None:
        if len(self.slowest) == SLOWEST_KEPT and cost_ns <= self.slowest[0][0]:
            return
        heapq.heappush(self.slowest, (cost_ns, number, exchange, vector))
        self._slowest_bytes += exchange.total_bytes
        while len(self.slowest) > SLOWEST_KEPT or self._slowest_bytes > MAX_SLOWEST_BYTES:
            self._slowest_bytes -= heapq.heappop(self.slowest)[2].total_bytes

    def has_room_for_flagged(self, exchange: Exchange) -> bool:
        """Takes the room if there is."""
        size = exchange.total_bytes
        if self._flagged >= MAX_FLAGGED_KEPT or self._flagged_bytes + size > MAX_FLAGGED_BYTES:
            return False
        self._flagged += 1
        self._flagged_bytes += size
        return True
