"""Puts one direction of a TCP connection in order, and decides when missing bytes are lost.

Segments wait behind a hole until it is filled. A capture can show an acknowledgement before the
data, so even an acknowledged hole is given up only after a wait, which `tick` measures.
"""

import heapq
from collections import OrderedDict
from typing import NamedTuple

from wafsim.traffic.capture import limits
from wafsim.traffic.http1.inbox import Inbox, Stamp
from wafsim.traffic.limits import MIB

_SEQUENCE_SPACE = 1 << 32
_WRAP = _SEQUENCE_SPACE - 1
_SEGMENT_COST_BYTES = 400


def distance(sequence: int, origin: int) -> int:
    """From one sequence number to another, the short way round."""
    return (sequence - origin + _SEQUENCE_SPACE // 2) % _SEQUENCE_SPACE - _SEQUENCE_SPACE // 2


class _Piece(NamedTuple):
    place: int
    packet: int
    time: float | None
    acknowledged: int | None
    data: bytes
    lost: int
    is_last: bool


class Stream:
    """A place is a sequence number that does not wrap. `origin` is the place of the first byte.

    Without a SYN the origin is unknown, and segments wait until `settle` takes the lowest.
    `ends` are the addresses and ports; `is_heard` is whether any packet of it was captured.
    """

    peer: "Stream"
    # Most streams never change these, and a default costs nothing to set up.
    _first_acknowledged: int | None = None
    _waiting_bytes = _acknowledged = _overdue = _stuck_at = _stuck_seconds = 0
    _latest = Stamp(0, None)

    def __init__(self, ends: bytes) -> None:
        self.ends = ends
        self.inbox = Inbox(from_start=False)
        self.origin: int | None = None
        self.next = 0
        self.is_heard = self.can_follow = self._has_place = False
        self._waiting: list[_Piece] = []
        self._arrivals: OrderedDict[int, float | None] = OrderedDict()

    @property
    def saw_syn(self) -> bool:
        return self.inbox.from_start

    @property
    def held_bytes(self) -> int:
        return self._waiting_bytes + self.inbox.held_bytes

    @property
    def first_packet(self) -> int | None:
        """The earliest packet that still waits."""
        return next(iter(self._arrivals), None)

    @property
    def has_hole(self) -> bool:
        # One acknowledged byte more than was seen is just a FIN.
        return bool(self._waiting) or (self._acknowledged > self.next + 1 and not self.inbox.closed)

    def follow(
        self, packet: int, time: float | None, fin: int, sequence: int, ack: int, data: bytes
    ) -> bool:
        """The short way for a segment that comes in its turn. False if it needs the long one."""
        peer = self.peer
        behind = (peer.next + 1 - ack) & _WRAP
        if behind > limits.MAX_SEQUENCE_JUMP_BYTES or not (self.can_follow and ack):
            return False
        if data or fin:
            inbox = self.inbox
            if (sequence - self.next) & _WRAP or self._waiting or inbox.closed:
                return False
            if data:
                inbox.feed(data, (packet, time, peer.inbox.end + 1 - behind))
                self.next += len(data)
            if fin:
                inbox.close(by_sender=True)
        self.is_heard = True
        return True

    def could_have_sent(self, acknowledged: int) -> bool:
        return self._has_place and abs(distance(acknowledged, self.next)) <= limits.MAX_STREAM_BYTES

    def ends_at(self, sequence: int) -> bool:
        """Whether all before this number was captured. A FIN takes up one."""
        return self.can_follow and 0 <= distance(sequence, self.next) <= self.inbox.closed

    def could_start_at(self, sequence: int) -> bool:
        if self.origin is not None:
            return distance(sequence, self.origin) == 0
        return not self._waiting or 0 <= distance(self._waiting[0].place, sequence) < MIB

    def could_hold(self, sequence: int) -> bool:
        if self.origin is None and not self._waiting:
            return True
        jump = distance(sequence, self.next)
        # A keep-alive probe repeats the byte before the next one, even before the first.
        too_early = self.saw_syn and self.origin is not None and self.next + jump < self.origin - 1
        return abs(jump) <= limits.MAX_SEQUENCE_JUMP_BYTES and not too_early

    def start_at(self, sequence: int) -> None:
        if self.origin is None:
            self.origin = self.next = self._place(sequence)
            self.inbox.from_start = True

    def acknowledge(self, sequence: int, stamp: Stamp) -> None:
        place = self._place(sequence)
        if abs(place - self.next) <= limits.MAX_SEQUENCE_JUMP_BYTES:
            if self._first_acknowledged is None:
                self._first_acknowledged = place
            if place > self._acknowledged or not self._latest.packet:
                self._acknowledged, self._latest = max(self._acknowledged, place), stamp

    def add(
        self,
        sequence: int,
        data: bytes,
        lost: int,
        is_last: bool,
        stamp: Stamp,
        acknowledged: int | None,
    ) -> None:
        if self.origin is None and not self._waiting:
            self.next = self._place(sequence)
            if abs(self._acknowledged - self.next) > limits.MAX_SEQUENCE_JUMP_BYTES:
                self._acknowledged = self._overdue = self.next
        piece = _Piece(
            self._place(sequence), stamp.packet, stamp.time, acknowledged, data, lost, is_last
        )
        heapq.heappush(self._waiting, piece)
        self._arrivals[stamp.packet] = stamp.time
        self._waiting_bytes += len(data) + _SEGMENT_COST_BYTES

    def settle(self) -> None:
        """Stop waiting for a SYN or for earlier segments."""
        if self.origin is None:
            origin = self._waiting[0].place if self._waiting else self._first_acknowledged
            if origin is not None:
                self.origin = self.next = origin

    def deliver(self) -> None:
        """Move what is in order to the inbox."""
        if not self._waiting:
            return
        while self._waiting and self.origin is not None and not self.inbox.closed:
            if self._waiting[0].place > self.next:
                if self._waiting_bytes <= limits.MAX_STREAM_BYTES:
                    return
                self._lose_until(self._waiting[0].place)
            self._deliver_first()
        if self.inbox.closed:
            self._waiting.clear()
            self._arrivals.clear()
            self._waiting_bytes = 0

    def tick(self, seconds: int) -> None:
        """Called after each wait for reordered segments, which took at least so long."""
        self._stuck_seconds = self._stuck_seconds + seconds if self._stuck_at == self.next else 0
        self._stuck_at = self.next
        if self._stuck_seconds >= limits.RETRANSMIT_SECONDS:
            self.flush()
        self._give_up_before(self._overdue)
        self._overdue = self._acknowledged

    def flush(self) -> None:
        """Give up every hole."""
        self._give_up_before(max([self._acknowledged, *(piece.place for piece in self._waiting)]))

    def _give_up_before(self, place: int) -> None:
        if self.origin is None:
            return
        self.deliver()
        while self._waiting and self._waiting[0].place <= place:
            self._lose_until(self._waiting[0].place)
            self.deliver()
        if place > self.next + 1 and not self.inbox.closed:
            self._lose_until(place)

    def _place(self, sequence: int) -> int:
        if not self._has_place:
            self._has_place = True
            self.next = self._acknowledged = self._overdue = sequence
            return sequence
        return self.next + distance(sequence, self.next)

    def _earliest(self) -> tuple[int, float | None]:
        return next(iter(self._arrivals.items()), self._latest[:2])

    def _lose_until(self, place: int) -> None:
        self.inbox.feed_gap(place - self.next, Stamp(*self._earliest()))
        self.next = place

    def _deliver_first(self) -> None:
        # Bytes were sent no later than those that follow them, whichever were captured first.
        packet, time = self._earliest()
        piece = heapq.heappop(self._waiting)
        del self._arrivals[piece.packet]
        self._waiting_bytes -= len(piece.data) + _SEGMENT_COST_BYTES
        stamp = Stamp(packet, time, self.peer._offset_of(piece.acknowledged))
        if data := piece.data[self.next - piece.place :]:
            self.inbox.feed(data, stamp)
            self.next += len(data)
        end = piece.place + len(piece.data) + piece.lost
        if end > self.next:
            self.inbox.feed_gap(end - self.next, stamp)
            self.next = end
        if piece.is_last and end == self.next:
            self.inbox.close(by_sender=True)

    def _offset_of(self, sequence: int | None) -> int | None:
        if sequence is None or self.origin is None:
            return None
        return self._place(sequence) - self.origin
