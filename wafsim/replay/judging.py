"""Gets the outcomes of exchanges that are read here, in their order.

Rules that keep state see each client's requests in one lane, or all requests in one.
"""

import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2s
from typing import NamedTuple

from wafsim.engines.connection import Connection
from wafsim.engines.protocol import BatchResult
from wafsim.model.addresses import ADDRESS_CHARACTER, parsed_address
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.rules import LoadedRules
from wafsim.replay.batching import Batcher, weight
from wafsim.replay.crew import Crew, Ticket
from wafsim.replay.tasks import Judging

# For each worker: the one at hand, the next, and one done that waits for a slower worker's.
TASKS_AHEAD = 3
_ADDRESS = re.compile(ADDRESS_CHARACTER + "+")


class _Out(NamedTuple):
    """`lanes` has that of each exchange."""

    batch: list[Exchange]
    lanes: list[int | None]
    tickets: dict[int | None, Ticket[tuple[BatchResult, float]]]


def lane_count(crew: Crew, loaded: LoadedRules) -> int | None:
    """None if any worker may take any request."""
    if not loaded.engine.keeps_state:
        return None
    return crew.size if loaded.state_is_by_client else 1


def judged(
    exchanges: Iterable[Exchange], crew: Crew, timed: bool
) -> Iterator[tuple[list[Exchange], BatchResult]]:
    loaded = crew.wait_until_open()
    count, clock = lane_count(crew, loaded), _Clock()
    batcher = Batcher(timed, 1 if count else crew.size)
    out: deque[_Out] = deque()
    for batch in batcher.batches(exchanges):
        sent = list(map(clock.timed, batch)) if loaded.follows_clock else batch
        lanes = _lanes(batch, count)
        shares: dict[int | None, list[Exchange]] = {}
        for lane, exchange in zip(lanes, sent, strict=True):
            shares.setdefault(lane, []).append(exchange)
        tickets = {lane: crew.submit(Judging(share), lane) for lane, share in shares.items()}
        out.append(_Out(batch, lanes, tickets))
        while out and (
            len(out) >= TASKS_AHEAD * (count or crew.size)
            or all(ticket.done() for ticket in out[0].tickets.values())
        ):
            yield _gathered(out.popleft(), batcher)
    while out:
        yield _gathered(out.popleft(), batcher)


def _lanes(batch: list[Exchange], count: int | None) -> list[int | None]:
    if count is None or count == 1:
        return [count and 0] * len(batch)
    return [_lot_of(Connection.of(each).client) % count for each in batch]


@lru_cache(maxsize=4096)
def _lot_of(client: bytes) -> int:
    """The same for all clients that a collection's key might not tell apart."""
    start = _ADDRESS.match(client.decode().lower())
    address = parsed_address(start[0]) if start else None
    return int.from_bytes(blake2s(address.packed, digest_size=4).digest()) if address else 0


def _gathered(out: _Out, batcher: Batcher) -> tuple[list[Exchange], BatchResult]:
    whole, outcomes, longest = BatchResult([], Totals()), {}, 0.0
    for lane, ticket in out.tickets.items():
        result, seconds = ticket.result()
        whole.extend(result)
        outcomes[lane], longest = iter(result.outcomes), max(longest, seconds)
    whole.outcomes = [next(outcomes[lane]) for lane in out.lanes]
    batcher.note_time(sum(map(weight, out.batch)), longest)
    return out.batch, whole


class _Clock:
    """An engine's own would miss the times of other workers' requests, and die with it."""

    def __init__(self) -> None:
        self._now = time.time()

    def timed(self, exchange: Exchange) -> Exchange:
        if exchange.time is not None:
            self._now = exchange.time
            return exchange
        marks = replace(exchange.provenance, absent=exchange.provenance.absent | {"time"})
        return replace(exchange, time=self._now, provenance=marks)
