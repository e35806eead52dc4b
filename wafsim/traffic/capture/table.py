"""The open connections of a capture: finds each segment's, ends old ones, bounds memory.

Segments are only put in order as they come. Their bytes are read a batch at a time, so that a
message in many segments is parsed once.
"""

from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from math import inf

from wafsim.traffic.capture import limits
from wafsim.traffic.capture.captured import Captured
from wafsim.traffic.capture.channel import Capture
from wafsim.traffic.capture.closed import ClosedConnections
from wafsim.traffic.capture.connection import Connection
from wafsim.traffic.capture.packets import ACK, FIN, RST, SYN, Route, Segment
from wafsim.traffic.capture.reassembly import Stream

_EVICTED = "Connections ended early, at the limit on open connections or buffered bytes: {}."
_PACKET_COST_BYTES = 200
_CONNECTION_COST_BYTES = 1500
_CONTROL = SYN | RST | ACK

_Direction = tuple[Connection, Stream]


class ConnectionTable:
    def __init__(self, capture: Capture) -> None:
        self.has_segments = False
        self._capture = capture
        self._directions: dict[Route, _Direction] = {}
        self._in_a_scope: dict[bytes, _Direction] = {}
        self._open: OrderedDict[Connection, None] = OrderedDict()
        self._touched: dict[Connection, None] = {}
        self._ticking: dict[Connection, None] = {}
        self._resting: OrderedDict[Connection, None] = OrderedDict()
        self._most_resting = limits.MAX_RESTING_CONNECTIONS
        self._young: deque[Connection] = deque()
        self._unfinished: dict[Connection, int] = {}
        self._closed = ClosedConnections()
        self._held_bytes = self._tick_packet = 0
        self._time = self._tick_time = self._clock = 0.0

    def read(self, segments: Iterable[Segment]) -> Iterator[Captured]:
        """The requests in the segments, in the order in which they started."""
        directions, touched = self._directions, self._touched
        room, earliest, next_tick = limits.BATCH_BYTES, 0.0, 0.0
        packet = 0
        for segment in segments:
            packet, time, route, flags, sequence, acknowledged, data, lost = segment
            direction = directions.get(route)
            if direction is not None:
                connection, stream = direction
                if (
                    flags & _CONTROL == ACK
                    and not lost
                    and stream.follow(packet, time, flags & FIN, sequence, acknowledged, data)
                ):
                    touched[connection] = None
                    if flags & FIN and stream.peer.inbox.closed:
                        self._finish_if_closed(connection, time)
                else:
                    self._receive(direction, segment)
            elif data or lost or flags & SYN or route[0] or self._in_a_scope:
                self._receive(self._in_another_scope(segment) if flags & ACK else None, segment)
                room -= _CONNECTION_COST_BYTES
            room -= len(data) + _PACKET_COST_BYTES
            if time is not None and not earliest <= time < next_tick:
                earliest, next_tick = time - limits.IDLE_SECONDS, time + limits.REORDER_SECONDS
                self._pass_time(time, packet)
            elif room >= 0:
                continue
            room = limits.BATCH_BYTES
            yield from self._end_batch(packet)
        self.has_segments = packet > 0
        for connection in list(self._open):
            self._close(connection)
        yield from self._capture.order.release(inf)

    def _receive(self, direction: _Direction | None, segment: Segment) -> None:
        _, time, _, flags, sequence, _, _, _ = segment
        is_owned = direction is not None and (
            direction[1].could_start_at(sequence + 1)
            if flags & SYN
            else direction[1].could_hold(sequence)
        )
        if direction is None or not is_owned:
            direction = self._start(direction, segment)
            if direction is None:
                return
        connection, stream = direction
        connection.receive(stream, segment)
        self._touched[connection] = None
        if stream.inbox.closed:
            self._finish_if_closed(connection, time)

    def _in_another_scope(self, segment: Segment) -> _Direction | None:
        """Some mirrors give each direction its own VLAN or VNI. Sequence numbers join the two."""
        _, _, route, _, _, acknowledged, _, _ = segment
        direction = self._in_a_scope.get(route[1]) or self._directions.get(((), route[1]))
        if direction is None:
            return None
        connection, stream = direction
        if stream.is_heard or not stream.peer.could_have_sent(acknowledged):
            return None
        connection.routes[route] = stream
        self._directions[route] = direction
        return direction

    def _start(self, earlier: _Direction | None, segment: Segment) -> _Direction | None:
        packet, _, route, flags, sequence, _, data, lost = segment
        if not (data or lost or flags & SYN) or self._closed.repeats(segment):
            return None
        connection = Connection(route, packet, self._capture)
        if len(connection.routes) < 2:
            return None
        if earlier is not None:
            self._close(earlier[0])
        elif not flags & SYN and self._closed.resume(connection, sequence):
            self._most_resting += 1  # So many are really in use.
        for each, stream in connection.routes.items():
            self._directions[each] = connection, stream
        if route[0]:
            answering = connection.streams[1]
            self._in_a_scope[answering.ends] = connection, answering
        self._open[connection] = None
        return self._directions[route]

    def _finish_if_closed(self, connection: Connection, time: float | None) -> None:
        one, other = connection.streams
        if one.inbox.closed and other.inbox.closed:
            self._time = time or self._time
            self._advance(connection)

    def _end_batch(self, packet: int) -> Iterator[Captured]:
        young = self._young
        while young and packet - young[0].packet > limits.HANDSHAKE_PACKETS:
            connection = young.popleft()
            connection.is_young = False
            if connection in self._open:
                connection.settle()
                self._advance(connection)
        self._advance_touched()
        # In a busy capture, waiting out the seconds would take too much room.
        if packet - self._tick_packet >= limits.REORDER_PACKETS:
            self._tick(0, packet)
        # Some are never seen to close, and a record of one is far smaller.
        while len(self._resting) > self._most_resting:
            self._forget(next(iter(self._resting)))
        while len(self._open) > limits.MAX_OPEN_CONNECTIONS or (
            self._held_bytes > limits.MAX_BUFFERED_BYTES
        ):
            self._capture.reading.count(_EVICTED)
            self._close(next(iter(self._open)))
        return self._capture.order.release(min(self._unfinished.values(), default=inf))

    def _advance_touched(self) -> None:
        for connection in list(self._touched):
            if connection.is_new:
                connection.is_new = False
                if not connection.has_handshake:
                    self._young.append(connection)
            connection.last_active, connection.idle_seconds = self._clock, 0
            self._open.move_to_end(connection)
            self._advance(connection)
        self._touched.clear()

    def _tick(self, seconds: int, packet: int) -> None:
        self._tick_packet = packet
        for connection in list(self._ticking):
            connection.tick(seconds)
            self._advance(connection)

    def _pass_time(self, time: float, packet: int) -> None:
        # The clock only moves forward, though joined captures and a corrected clock jump back.
        self._clock += min(max(time - self._tick_time, 0), 2 * limits.IDLE_SECONDS)
        self._time = self._tick_time = time
        self._advance_touched()
        self._tick(limits.REORDER_SECONDS, packet)
        while self._open:
            connection = next(iter(self._open))
            if self._clock - connection.last_active <= limits.IDLE_SECONDS:
                break
            connection.idle_seconds += limits.IDLE_SECONDS
            is_resting = connection.is_stateful and connection not in self._unfinished
            if is_resting and connection.idle_seconds < limits.STATEFUL_IDLE_SECONDS:
                connection.last_active = self._clock
                self._open.move_to_end(connection)
            else:
                self._close(connection)

    def _close(self, connection: Connection) -> None:
        connection.close()
        self._advance(connection)

    def _advance(self, connection: Connection) -> None:
        connection.advance()
        if connection.is_over:
            self._forget(connection)
            return
        held_bytes = connection.held_bytes
        self._held_bytes += held_bytes - connection.counted_bytes
        connection.counted_bytes = held_bytes
        self._resting.pop(connection, None)
        if first_packet := connection.first_packet:
            self._unfinished[connection] = first_packet
        else:
            self._unfinished.pop(connection, None)
            if len(self._open) > self._most_resting and connection.is_resting:
                self._resting[connection] = None
        if connection.needs_ticks:
            self._ticking[connection] = None
        else:
            self._ticking.pop(connection, None)

    def _forget(self, connection: Connection) -> None:
        self._closed.add(connection, self._time)
        self._held_bytes -= connection.counted_bytes
        del self._open[connection]
        self._touched.pop(connection, None)
        self._resting.pop(connection, None)
        self._ticking.pop(connection, None)
        self._unfinished.pop(connection, None)
        for route, stream in connection.routes.items():
            # A later connection may have taken the route over.
            direction = self._directions.pop(route, None)
            if direction and direction[0] is not connection:
                self._directions[route] = direction
            if route[0] and self._in_a_scope.get(route[1]) == (connection, stream):
                del self._in_a_scope[route[1]]
        del connection.streams[0].peer  # Without the cycle, memory is freed at once.
