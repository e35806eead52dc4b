"""The open connections of a capture: finds each segment's, ends old ones, bounds memory."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import NamedTuple

from wafsim.traffic.capture import limits
from wafsim.traffic.capture.connection import Connection
from wafsim.traffic.capture.ordering import StartOrder
from wafsim.traffic.capture.packets import SYN, Address, Segment, Vlans
from wafsim.traffic.capture.reassembly import distance
from wafsim.traffic.http1.inbox import Stamp
from wafsim.traffic.http1.transaction import Transaction
from wafsim.traffic.reading import Reading

_EVICTED = "Connections ended early, at the limit on open connections or buffered bytes: {}."

_Key = tuple[Vlans, Address, Address]


@dataclass(slots=True)
class _Entry:
    connection: Connection
    last_active: float
    held_bytes: int = 0
    first_packet: int | None = None


class _Closed(NamedTuple):
    """What is needed to know a late copy of a closed connection's segment."""

    time: float
    spans: dict[Address, tuple[int, int]]

    def repeats(self, segment: Segment, time: float) -> bool:
        if segment.source not in self.spans:
            return False
        origin, end = self.spans[segment.source]
        if segment.flags & SYN:
            # tcpreplay and joined captures use the same sequence numbers again, at another time.
            is_recent = 0 <= time - self.time <= limits.REORDER_SECONDS
            return is_recent and distance(segment.sequence + 1, origin) == 0
        last = segment.sequence + len(segment.data) + segment.lost
        return origin - 1 <= end + distance(last, end) <= end


class ConnectionTable:
    """Finished requests go to `order`."""

    def __init__(self, order: StartOrder, reading: Reading) -> None:
        self._order = order
        self._reading = reading
        self._open: OrderedDict[_Key, _Entry] = OrderedDict()
        self._closed: OrderedDict[_Key, _Closed] = OrderedDict()
        self._ticking: dict[_Key, _Entry] = {}
        self._held_bytes = 0
        self._latest_time = self._clock = self._last_tick = 0.0

    def receive(self, segment: Segment, stamp: Stamp) -> None:
        self._keep_time(stamp.time)
        source, destination = segment.source, segment.destination
        key = segment.vlans, min(source, destination), max(source, destination)
        entry = self._open.get(key)
        if entry is None or not entry.connection.owns(segment):
            entry = self._start(key, segment, stamp)
        if entry is not None:
            entry.last_active = self._clock
            self._open.move_to_end(key)
            self._update(key, entry, entry.connection.receive(segment, stamp))
        if self._clock - self._last_tick >= limits.REORDER_SECONDS:
            self._tick()
        while (
            len(self._open) > limits.MAX_OPEN_CONNECTIONS
            or self._held_bytes > limits.MAX_BUFFERED_BYTES
        ):
            self._reading.count(_EVICTED)
            self._close(next(iter(self._open)))

    def close_all(self) -> None:
        for key in list(self._open):
            self._close(key)

    def _keep_time(self, time: float | None) -> None:
        """The clock only moves forward, though joined captures and a corrected clock jump back."""
        if time is None:
            return
        step = time - self._latest_time
        if step > 0 or step < -limits.IDLE_SECONDS:
            self._clock += min(max(step, 0), 2 * limits.IDLE_SECONDS)
            self._latest_time = time

    def _start(self, key: _Key, segment: Segment, stamp: Stamp) -> _Entry | None:
        if not (segment.data or segment.lost or segment.flags & SYN):
            return None
        closed = self._closed.get(key)
        if segment.source == segment.destination or (
            closed and closed.repeats(segment, stamp.time or 0)
        ):
            return None
        if key in self._open:
            self._close(key)
        entry = self._open[key] = _Entry(
            Connection(segment, stamp.packet, self._reading), self._clock
        )
        return entry

    def _tick(self) -> None:
        self._last_tick = self._clock
        for key, entry in list(self._ticking.items()):
            self._update(key, entry, entry.connection.tick())
        while self._open:
            key, entry = next(iter(self._open.items()))
            if self._clock - entry.last_active <= limits.IDLE_SECONDS:
                break
            self._close(key)

    def _close(self, key: _Key) -> None:
        entry = self._open[key]
        self._update(key, entry, entry.connection.close())

    def _update(self, key: _Key, entry: _Entry, finished: list[Transaction]) -> None:
        connection = entry.connection
        held_bytes, first_packet = 0, None
        if connection.is_over:
            self._forget(key, connection)
        else:
            held_bytes, first_packet = connection.held_bytes, connection.first_packet
            if connection.needs_ticks:
                self._ticking[key] = entry
            else:
                self._ticking.pop(key, None)
        self._order.add(finished)
        self._order.move_hold(entry.first_packet, first_packet)
        self._held_bytes += held_bytes - entry.held_bytes
        entry.held_bytes, entry.first_packet = held_bytes, first_packet

    def _forget(self, key: _Key, connection: Connection) -> None:
        del self._open[key]
        self._ticking.pop(key, None)
        spans = {
            address: (stream.origin, stream.next)
            for address, stream in connection.streams.items()
            if stream.origin is not None
        }
        self._closed[key] = _Closed(self._latest_time, spans)
        self._closed.move_to_end(key)
        if len(self._closed) > limits.MAX_CLOSED_CONNECTIONS:
            self._closed.popitem(last=False)
