"""One TCP connection: routes segments to its two streams, and their bytes to a parser."""

import ipaddress
from functools import lru_cache

from wafsim.model.errors import Position
from wafsim.traffic.capture import limits
from wafsim.traffic.capture.packets import ACK, FIN, RST, SYN, Address, Segment
from wafsim.traffic.capture.protocols import Protocol, Sniffer, from_opening
from wafsim.traffic.capture.reassembly import Stream
from wafsim.traffic.http1.conversation import HTTP2, Conversation
from wafsim.traffic.http1.inbox import Stamp
from wafsim.traffic.http1.transaction import Endpoint, Transaction
from wafsim.traffic.reading import Reading

_UNREAD = {
    Protocol.HTTP2: HTTP2,
    Protocol.TLS: "the connection is encrypted with TLS; capture behind the proxy that ends it",
}
_NOT_HTTP = "TCP connections that show no HTTP/1, and were passed over: {}."


class Connection:
    def __init__(self, first: Segment, packet: int, reading: Reading) -> None:
        self.streams = {first.source: Stream(), first.destination: Stream()}
        one, other = self.streams[first.source], self.streams[first.destination]
        one.peer, other.peer = other, one
        self._peers = {first.source: first.destination, first.destination: first.source}
        self._packet = packet
        self._reading = reading
        self._client: Address | None = None
        self._protocol: Protocol | None = None
        self._conversation: Conversation | None = None
        self._sniffers = {end: Sniffer(stream.inbox) for end, stream in self.streams.items()}
        self._has_data = self._was_reset = self._was_due = self._is_settled = False
        self.is_over = False

    @property
    def held_bytes(self) -> int:
        held = sum(stream.held_bytes for stream in self.streams.values())
        return held + (self._conversation.held_bytes if self._conversation else 0)

    @property
    def first_packet(self) -> int | None:
        """No request that is still to come out of this connection started before this packet."""
        if self._conversation and self._client:
            return self._conversation.first_packet or self.streams[self._client].first_packet
        if self._protocol:
            return None
        packets = [stream.first_packet for stream in self.streams.values()]
        packets += [s.inbox.stamp.packet for s in self.streams.values() if not s.inbox.is_empty]
        return min(filter(None, packets), default=None)

    @property
    def needs_ticks(self) -> bool:
        return self._was_reset or any(stream.has_hole for stream in self.streams.values())

    def owns(self, segment: Segment) -> bool:
        """False if the segment is of another connection between the same ports."""
        stream = self.streams[segment.source]
        if segment.flags & SYN:
            return stream.could_start_at(segment.sequence + 1)
        return stream.could_hold(segment.sequence)

    def receive(self, segment: Segment, stamp: Stamp) -> list[Transaction]:
        stream, flags, sequence = self.streams[segment.source], segment.flags, segment.sequence
        if flags & RST:
            self._was_reset = True
            return []
        # Tools that write packets by hand leave the acknowledgement number at zero.
        acknowledged = segment.acknowledged if flags & ACK and segment.acknowledged else None
        if flags & SYN:
            sequence += 1
            stream.start_at(sequence)
            if self._protocol is None:
                self._client = segment.destination if flags & ACK else segment.source
            if acknowledged is not None:
                stream.peer.start_at(acknowledged)
        if acknowledged is not None:
            stream.peer.acknowledge(acknowledged, stamp)
        if segment.data or segment.lost or flags & FIN:
            self._has_data |= bool(segment.data or segment.lost)
            stream.add(sequence, segment.data, segment.lost, bool(flags & FIN), stamp, acknowledged)
            if stream.held_bytes > limits.MAX_STREAM_BYTES:
                self._settle()
        elif not flags & SYN:
            return []
        # Without the whole handshake, an earlier segment may still come.
        self._is_settled |= stream.saw_syn and stream.peer.saw_syn
        return self._advance() if self._is_settled else []

    def tick(self) -> list[Transaction]:
        """Called every REORDER_SECONDS while `needs_ticks`. The first call may come at once."""
        if self._was_due:
            if self._was_reset:
                return self.close()
            self._settle()
        finished = []
        if self._is_settled:
            for stream in self.streams.values():
                stream.tick()
            finished = self._advance()
        self._was_due = self.needs_ticks
        return finished

    def close(self) -> list[Transaction]:
        self._settle()
        for stream in self.streams.values():
            stream.flush()
            stream.inbox.close(by_sender=False)
        return self._advance()

    def _settle(self) -> None:
        self._is_settled = True
        for stream in self.streams.values():
            stream.settle()

    def _advance(self) -> list[Transaction]:
        streams = self.streams.values()
        for stream in streams:
            stream.deliver()
        if self._protocol is None:
            self._identify()
        finished = self._conversation.advance() if self._conversation else []
        if self._protocol and not self._conversation:
            for stream in streams:
                stream.inbox.discard()
        if all(stream.inbox.closed for stream in streams):
            self.is_over = True
            is_http = self._conversation is not None and self._conversation.is_http
            if self._has_data and not is_http and self._protocol not in _UNREAD:
                self._reading.count(_NOT_HTTP)
        return finished

    def _identify(self) -> None:
        if self._client:
            stream = self.streams[self._client]
            self._protocol = from_opening(stream.inbox)
            if self._protocol is None and stream.peer.inbox.is_full:
                self._protocol = Protocol.HTTP1
        else:
            while not self._sniff() and sum(s.move_on() for s in self._sniffers.values()):
                pass
        if self._protocol in _UNREAD:
            self._skip(_UNREAD[self._protocol], self._packet)
        elif self._protocol and self._client:
            stream = self.streams[self._client]
            ends = _endpoint(self._client), _endpoint(self._peers[self._client])
            self._conversation = Conversation(stream.inbox, stream.peer.inbox, *ends, self._skip)

    def _sniff(self) -> bool:
        guesses = []
        for address, sniffer in self._sniffers.items():
            sniffer.look()
            if sniffer.protocol:
                client = address if sniffer.is_client else self._peers[address]
                # Where the two ends disagree, the client is likely to have the higher port.
                weight = sniffer.protocol is Protocol.HTTP1, sniffer.is_certain, client[1]
                guesses.append((weight, client, sniffer.protocol))
        if guesses:
            _, self._client, self._protocol = max(guesses, key=lambda guess: guess[0])
        return bool(guesses)

    def _skip(self, reason: str, packet: int) -> None:
        self._reading.skip(reason, Position(self._reading.path, packet, "packet"))


@lru_cache(maxsize=1024)
def _address_text(address: bytes) -> str:
    return str(ipaddress.ip_address(address))


def _endpoint(address: Address) -> Endpoint:
    return Endpoint(_address_text(address[0]), address[1])
