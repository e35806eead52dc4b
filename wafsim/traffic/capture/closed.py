"""Remembers just enough of closed connections to know a late copy of one of their segments."""

import struct

from wafsim.traffic.capture import limits
from wafsim.traffic.capture.connection import Connection
from wafsim.traffic.capture.packets import SYN, Segment
from wafsim.traffic.capture.reassembly import distance

# When it closed, the places of the first byte and of the end, and whether it was reset.
_SPAN = struct.Struct("dqq?")


class ClosedConnections:
    """Two generations of packed records, by the hash of a route: objects would take far more."""

    def __init__(self) -> None:
        self._recent: dict[int, bytes] = {}
        self._older: dict[int, bytes] = {}

    def add(self, connection: Connection, time: float) -> None:
        # A connection has two routes, so a generation holds half of the limit.
        if len(self._recent) >= limits.MAX_CLOSED_CONNECTIONS:
            self._older, self._recent = self._recent, {}
        for route, stream in connection.routes.items():
            if stream.origin is not None:
                is_cut = connection.was_reset and stream is not connection.client
                self._recent[hash(route)] = _SPAN.pack(time, stream.origin, stream.next, is_cut)

    def repeats(self, segment: Segment) -> bool:
        _, time, route, flags, sequence, _, data, lost = segment
        key = hash(route)
        span = self._recent.get(key) or self._older.get(key)
        if span is None:
            return False
        closed_at, origin, end, is_cut = _SPAN.unpack(span)
        is_recent = bool(abs((time or 0) - closed_at) <= limits.REORDER_SECONDS)
        if flags & SYN:
            # tcpreplay and joined captures use the same sequence numbers again, at another time.
            return is_recent and distance(sequence + 1, origin) == 0
        beyond = distance(sequence + len(data) + lost, end)
        # A server's last bytes cross the client's reset.
        slack = limits.MAX_STREAM_BYTES if is_cut and is_recent else 0
        return bool(origin - end - 1 <= beyond <= slack)
