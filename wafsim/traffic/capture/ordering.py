"""Lets finished requests out in the order in which they started.

A slow request holds back those behind it, but only up to a limit: past that it loses its place,
never its content.
"""

import heapq
from collections.abc import Iterable, Iterator
from itertools import count

from wafsim.traffic.capture import limits
from wafsim.traffic.http1.transaction import Transaction


class StartOrder:
    def __init__(self) -> None:
        self._finished: list[tuple[int, int, Transaction]] = []
        self._finished_bytes = 0
        self._serial = count()
        self._holds: set[int] = set()
        self._hold_heap: list[int] = []

    def add(self, transactions: Iterable[Transaction]) -> None:
        for transaction in transactions:
            entry = transaction.start.packet, next(self._serial), transaction
            heapq.heappush(self._finished, entry)
            self._finished_bytes += transaction.held_bytes

    def move_hold(self, old: int | None, new: int | None) -> None:
        """A connection's oldest unfinished request now starts at another packet, or at none."""
        if old == new:
            return
        if old is not None:
            self._holds.discard(old)
        if new is not None:
            self._holds.add(new)
            heapq.heappush(self._hold_heap, new)
        if len(self._hold_heap) > 2 * len(self._holds) + 64:
            self._hold_heap = sorted(self._holds)

    def release(self) -> Iterator[Transaction]:
        while self._finished and (self._is_full() or not self._is_held(self._finished[0][0])):
            transaction = heapq.heappop(self._finished)[2]
            self._finished_bytes -= transaction.held_bytes
            yield transaction

    def _is_full(self) -> bool:
        too_many = len(self._finished) > limits.MAX_QUEUED_REQUESTS
        return too_many or self._finished_bytes > limits.MAX_QUEUED_BYTES

    def _is_held(self, packet: int) -> bool:
        while self._hold_heap and self._hold_heap[0] not in self._holds:
            heapq.heappop(self._hold_heap)
        return bool(self._hold_heap) and self._hold_heap[0] < packet
