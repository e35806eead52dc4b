"""Chooses the few requests of which a run keeps more than a row, in bounded memory."""

import heapq
import random
from typing import Generic, NamedTuple, TypeVar

from wafsim.model.exchange import Exchange
from wafsim.model.noise import RuleTimes

SAMPLE_SIZE = 1000
ORDINARY_KEPT = 200
MAX_ORDINARY_BYTES = 2**18
SLOWEST_KEPT = 100
MAX_SLOWEST_BYTES = 64 * 2**20
MAX_FLAGGED_KEPT = 10_000
MAX_FLAGGED_BYTES = 64 * 2**20

_Item = TypeVar("_Item")


class Room(NamedTuple):
    """For so many more flagged requests, of so many bytes."""

    requests: int
    size: int

    def fits(self, size: int) -> bool:
        return self.requests > 0 and size <= self.size


class _Reservoir(Generic[_Item]):
    """Every item that is offered is equally likely to be among the `kept` in the end."""

    def __init__(self, kept: list[_Item], size: int) -> None:
        self._kept, self._size = kept, size
        self._random = random.Random(0)
        self._seen = 0

    def offer(self, item: _Item) -> None:
        self._seen += 1
        if len(self._kept) < self._size:
            self._kept.append(item)
        elif (slot := self._random.randrange(self._seen)) < self._size:
            self._kept[slot] = item


class Keepsakes:
    def __init__(self) -> None:
        self.sample: list[tuple[int, RuleTimes]] = []
        self.ordinary: list[tuple[int, Exchange]] = []
        self.slowest: list[tuple[int, int, Exchange, RuleTimes | None]] = []
        self._vector_lot = _Reservoir(self.sample, SAMPLE_SIZE)
        self._ordinary_lot = _Reservoir(self.ordinary, ORDINARY_KEPT)
        self._slowest_bytes = 0
        self.room = Room(MAX_FLAGGED_KEPT, MAX_FLAGGED_BYTES)

    def offer_vector(self, number: int, vector: RuleTimes) -> None:
        self._vector_lot.offer((number, vector))

    def offer_ordinary(self, number: int, exchange: Exchange) -> None:
        if exchange.total_bytes <= MAX_ORDINARY_BYTES:
            self._ordinary_lot.offer((number, exchange))

    def offer_slow(
        self, number: int, exchange: Exchange, cost_ns: int, vector: RuleTimes | None
    ) -> None:
        if len(self.slowest) == SLOWEST_KEPT and cost_ns <= self.slowest[0][0]:
            return
        heapq.heappush(self.slowest, (cost_ns, number, exchange, vector))
        self._slowest_bytes += exchange.total_bytes
        while len(self.slowest) > SLOWEST_KEPT or self._slowest_bytes > MAX_SLOWEST_BYTES:
            self._slowest_bytes -= heapq.heappop(self.slowest)[2].total_bytes

    def has_room_for_flagged(self, size: int) -> bool:
        """Takes the room if there is."""
        if not self.room.fits(size):
            return False
        self.room = Room(self.room.requests - 1, self.room.size - size)
        return True
