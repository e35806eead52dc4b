"""One TCP connection: routes segments to its two streams, and their bytes to a reader."""

from wafsim.traffic.capture import limits
from wafsim.traffic.capture.channel import Capture, Channel, Talk
from wafsim.traffic.capture.packets import ACK, FIN, RST, SYN, Route, Segment, reverse
from wafsim.traffic.capture.protocols import Opening
from wafsim.traffic.capture.proxy import ends_of
from wafsim.traffic.capture.reassembly import Stream
from wafsim.traffic.capture.sniffing import Sniffer
from wafsim.traffic.http1.conversation import Conversation
from wafsim.traffic.http1.inbox import Stamp

_NOT_HTTP = "TCP connections that show no HTTP, and were passed over: {}."


class Connection:
    """`receive` only puts bytes in order; `advance` reads them. The table keeps `routes`."""

    # Most connections never change these, and a default costs nothing to set up.
    was_reset = is_over = _was_due = _is_settled = False
    is_new = is_young = True
    last_active = 0.0
    idle_seconds = counted_bytes = 0
    client: Stream | None = None
    _talk: Talk | None = None
    _channel: Channel | None = None
    _sniffers: tuple[Sniffer, ...] = ()

    def __init__(self, route: Route, packet: int, capture: Capture) -> None:
        scope, ends = route
        one, other = self.streams = Stream(ends), Stream(reverse(ends))
        one.peer, other.peer = other, one
        self.routes = {route: one, (scope, other.ends): other}
        self.packet = packet
        self._capture = capture

    @property
    def held_bytes(self) -> int:
        one, other = self.streams
        return one.held_bytes + other.held_bytes + (self._talk.held_bytes if self._talk else 0)

    @property
    def first_packet(self) -> int | None:
        """No request that is still to come out of this connection started before this packet."""
        if self._talk and self.client:
            return self._talk.first_packet or self.client.first_packet
        packets = [stream.first_packet for stream in self.streams]
        if self.is_young:
            packets += [stream.inbox.first_packet for stream in self.streams]
        return min(filter(None, packets), default=None)

    @property
    def has_handshake(self) -> bool:
        one, other = self.streams
        return one.inbox.from_start and other.inbox.from_start

    @property
    def is_stateful(self) -> bool:
        return self._channel is not None and self._channel.is_stateful

    @property
    def is_resting(self) -> bool:
        """Whether `resume` would bring all of it back."""
        one, other = self.streams
        if one.has_hole or other.has_hole or len(self.routes) > 2 or self.is_stateful:
            return False
        if isinstance(self._talk, Conversation) and self._talk.is_resting:
            return one.can_follow
        return not (one.inbox.end or other.inbox.end)

    @property
    def needs_ticks(self) -> bool:
        one, other = self.streams
        return self._is_ending or one.has_hole or other.has_hole

    @property
    def _is_ending(self) -> bool:
        one, other = self.streams
        if one.inbox.closed or other.inbox.closed:
            # Where only one direction is captured, the other end's FIN never comes.
            return self.was_reset or not (one.is_heard and other.is_heard)
        return self.was_reset

    def resume(self, client: Stream, places: list[int]) -> None:
        """Go on where a resting connection's streams had got to."""
        for stream, place in zip(self.streams, places, strict=True):
            stream.start_at(place)
            stream.is_heard = True
        self.client = client
        self.settle()
        self._start_talk(is_known=True)

    def receive(self, stream: Stream, segment: Segment) -> None:
        packet, time, _, flags, sequence, number, data, lost = segment
        peer = stream.peer
        stream.is_heard = True
        if flags & RST:
            self._reset(stream, sequence)
            return
        # Tools that write packets by hand leave the acknowledgement number at zero.
        acknowledged = number if flags & ACK and number else None
        if flags & SYN:
            sequence += 1
            stream.start_at(sequence)
            if self._talk is None:
                self.client = peer if flags & ACK else stream
            if acknowledged is not None:
                peer.start_at(acknowledged)
        elif acknowledged is not None:
            peer.acknowledge(acknowledged, Stamp(packet, time))
        if data or lost or flags & FIN:
            stream.add(sequence, data, lost, bool(flags & FIN), Stamp(packet, time), acknowledged)
        # Without the whole handshake, an earlier segment may still come.
        if self._is_settled:
            stream.deliver()
        elif stream.inbox.from_start and peer.inbox.from_start:
            self.settle()

    def tick(self, seconds: int) -> None:
        """Called after each wait while `needs_ticks`. The first call may come at once."""
        if self._was_due:
            if self._is_ending:
                self.close()
                return
            self.settle()
        if self._is_settled:
            for stream in self.streams:
                stream.tick(seconds)
        self._was_due = self.needs_ticks

    def close(self) -> None:
        self.settle()
        for stream in self.streams:
            stream.flush()
            stream.inbox.close(by_sender=False)

    def settle(self) -> None:
        """Stop waiting for the handshake, or for segments before the first that were seen."""
        self._is_settled = True
        one, other = self.streams
        if one.origin is None or other.origin is None:
            one.settle()
            other.settle()
        one.can_follow = other.can_follow = one.origin is not None and other.origin is not None
        one.deliver()
        other.deliver()

    def advance(self) -> None:
        one, other = self.streams
        if not self._is_settled:
            if max(one.held_bytes, other.held_bytes) <= limits.MAX_STREAM_BYTES:
                return
            self.settle()
        if self._talk is None:
            self._start_talk()
        if self._talk is not None:
            self._talk = self._talk.advance()
        if one.inbox.closed and other.inbox.closed:
            self.is_over = True
            if not (self._channel and self._channel.is_accounted_for):
                self._report_unread()

    def _reset(self, stream: Stream, sequence: int) -> None:
        self.was_reset = True
        client = self.client
        # Once the client has said its last, a wait for reordered segments would only take room.
        is_last = client is not None and (client is stream or client.inbox.closed)
        if is_last and stream.ends_at(sequence) and not (stream.has_hole or stream.peer.has_hole):
            self.advance()
            if self.first_packet is None:
                self.close()

    def _start_talk(self, *, is_known: bool = False) -> None:
        client = self.client = self.client or self._sniff()
        if client is not None:
            self._channel = Channel(self._capture, ends_of(client.ends), self.packet, is_known)
            self._talk = Opening(client.inbox, client.peer.inbox, self._channel)

    def _sniff(self) -> Stream | None:
        self._sniffers = self._sniffers or tuple(Sniffer(stream.inbox) for stream in self.streams)
        while True:
            guesses = []
            for stream, sniffer in zip(self.streams, self._sniffers, strict=True):
                sniffer.look()
                if sniffer.is_client is not None:
                    client = stream if sniffer.is_client else stream.peer
                    # Where the two ends disagree, the client is likely to have the higher port.
                    guesses.append(((sniffer.is_certain, client.ends[-4:-2]), client))
            if guesses:
                return max(guesses, key=lambda guess: guess[0])[1]
            if not sum(sniffer.move_on() for sniffer in self._sniffers):
                return None

    def _report_unread(self) -> None:
        if reason := max((sniffer.unreadable for sniffer in self._sniffers), default=""):
            Channel(self._capture, ends_of(self.streams[0].ends), self.packet).skip(reason)
        elif any(stream.is_heard and stream.inbox.end for stream in self.streams):
            self._capture.reading.count(_NOT_HTTP)
