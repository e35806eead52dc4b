"""Remembers just enough of connections that have left the table.

That is to know a late copy of a segment, and to take up a connection that was only resting.
"""

import struct

from wafsim.traffic.capture import limits
from wafsim.traffic.capture.connection import Connection
from wafsim.traffic.capture.packets import SYN, Route, Segment
from wafsim.traffic.capture.reassembly import distance

# When it left, the places of the first byte and of the end, and whether it is the client's
# direction, was reset, and was resting.
_SPAN = struct.Struct("dqq???")
_Span = tuple[float, int, int, bool, bool, bool]


class ClosedConnections:
    """Two generations of packed records, by the hash of a route: objects would take far more."""

    def __init__(self) -> None:
        self._recent: dict[int, bytes] = {}
        self._older: dict[int, bytes] = {}

    def add(self, connection: Connection, time: float) -> None:
        # A connection has two routes, so a generation holds half of the limit.
        if len(self._recent) >= limits.MAX_CLOSED_CONNECTIONS:
            self._older, self._recent = self._recent, {}
        was_reset, rests = connection.was_reset, not connection.is_over
        for route, stream in connection.routes.items():
            if stream.origin is not None:
                is_client = stream is connection.client
                span = _SPAN.pack(time, stream.origin, stream.next, is_client, was_reset, rests)
                self._recent[hash(route)] = span

    def repeats(self, segment: Segment) -> bool:
        _, time, route, flags, sequence, _, data, lost = segment
        span = self._span(route)
        if span is None:
            return False
        closed_at, origin, end, is_client, was_reset, _ = span
        is_recent = abs((time or 0) - closed_at) <= limits.REORDER_SECONDS
        if flags & SYN:
            # tcpreplay and joined captures use the same sequence numbers again, at another time.
            return is_recent and distance(sequence + 1, origin) == 0
        beyond = distance(sequence + len(data) + lost, end)
        # A server's last bytes cross the client's reset.
        slack = limits.MAX_STREAM_BYTES if was_reset and is_recent and not is_client else 0
        return origin - end - 1 <= beyond <= slack

    def resume(self, connection: Connection, sequence: int) -> bool:
        """Makes a new connection go on from a resting one, if its first segment does."""
        one, other = map(self._span, connection.routes)
        if not (one and other and one[-1] and other[-1]):
            return False
        if not 0 <= distance(sequence, one[2]) <= limits.MAX_STREAM_BYTES:
            return False
        connection.resume(connection.streams[not one[3]], [one[2], other[2]])
        return True

    def _span(self, route: Route) -> _Span | None:
        key = hash(route)
        packed = self._recent.get(key) or self._older.get(key)
        return _SPAN.unpack(packed) if packed else None
