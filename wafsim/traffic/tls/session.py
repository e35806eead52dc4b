"""Follows both directions of a TLS connection, and gives the plain text to another reader."""

from collections.abc import Callable

from wafsim.traffic.capture.channel import Channel, Talk, in_packet_order
from wafsim.traffic.http1.inbox import Inbox, Stamp
from wafsim.traffic.tls import handshake, keys, limits, reasons
from wafsim.traffic.tls.direction import (
    ALERT,
    CHANGE_CIPHER_SPEC,
    DATA,
    HANDSHAKE,
    LOSS,
    Direction,
    Record,
)
from wafsim.traffic.tls.keylog import Label
from wafsim.traffic.tls.keys import Stage
from wafsim.traffic.tls.suites import SUITES

_CLOSE_NOTIFY = b"\0"
_SESSION_COST_BYTES = 4096


class Session:
    """`read_plain` makes the reader of the decrypted inboxes."""

    def __init__(
        self,
        from_client: Inbox,
        from_server: Inbox,
        channel: Channel,
        read_plain: Callable[[Inbox, Inbox, Channel], Talk],
    ) -> None:
        channel.is_stateful = True
        self._channel = channel
        self._client, self._server = Direction(from_client), Direction(from_server)
        self._talk = read_plain(self._client.plain, self._server.plain, channel)
        self._hello: handshake.ClientHello | None = None
        self._is_answered = self._is_tls13 = self._is_over = False
        self._why_no_keys = ""
        # Data sent with the ClientHello counts only if the server takes it; else it is sent again.
        self._early: list[tuple[bytes, Stamp]] = []
        self._early_bytes = 0
        self._takes_early: bool | None = None
        self._is_early_whole = False

    @property
    def first_packet(self) -> int | None:
        waiting = self._client.records
        return (
            self._talk.first_packet
            or (self._early[0][1].packet if self._early else None)
            or (waiting[0].stamp.packet if waiting else self._client.encrypted.first_packet)
        )

    @property
    def held_bytes(self) -> int:
        held = _SESSION_COST_BYTES + self._early_bytes + self._talk.held_bytes
        for each in (self._client, self._server):
            held += each.plain.held_bytes + len(each.handshake) + each.encrypted.offset - each.done
        return held

    def advance(self) -> Talk:
        client, server = self._client, self._server
        in_packet_order(client.cut_records, server.cut_records, self._take)
        if not self._is_over:
            has_ended = client.encrypted.closed and server.encrypted.closed
            is_full = client.encrypted.is_full or server.encrypted.is_full
            if (client.records or server.records) and (has_ended or is_full):
                self._give_up(reasons.NO_HANDSHAKE)
                return self.advance()
            if has_ended:
                self._end()
        for direction in (client, server):
            if direction.encrypted.closed and not (direction.records or self._early):
                direction.plain.close(by_sender=direction.encrypted.closed_by_sender)
        self._talk = self._talk.advance()
        return self

    def _take(self, record: Record, is_client: bool) -> bool:
        """False if the record must wait for one from the other end."""
        direction = self._client if is_client else self._server
        if self._is_over:
            pass
        elif self._hello is None and not is_client:
            return False
        elif record.kind == LOSS:
            direction.lose(record)
            if self._hello is None or not (is_client or self._is_answered):
                self._give_up(reasons.NO_HANDSHAKE)
            elif not is_client:
                # If it held no response after all, acknowledgements pair the next one anyway.
                direction.leave_gap(record.stamp)
        elif record.kind == DATA or (direction.is_encrypted and not self._is_tls13):
            if is_client and self._hello and self._is_ahead_of_server(record):
                return False
            self._read_encrypted(direction, record)
        elif record.kind == HANDSHAKE:
            self._read_handshake(direction, record.body)
        elif record.kind == CHANGE_CIPHER_SPEC:
            direction.is_encrypted = True
        direction.done = record.end
        return True

    def _is_ahead_of_server(self, record: Record) -> bool:
        server, seen = self._server, record.stamp.seen or 0
        if not self._is_answered:
            return True
        if seen <= server.done + 1:
            return False
        is_to_come = seen > server.encrypted.end + 1 and not server.encrypted.closed
        return bool(server.records) or (is_to_come and not self._client.encrypted.is_full)

    def _read_encrypted(self, direction: Direction, record: Record) -> None:
        is_client = direction is self._client
        if self._why_no_keys or not self._is_answered:
            if is_client or not self._is_answered:
                self._give_up(self._why_no_keys or reasons.NO_HANDSHAKE)
            return
        if direction.plain.closed:
            return
        was_early = is_client and direction.stage in (None, Stage.EARLY)
        kind, plain = record.kind, direction.open(record)
        if plain is None:
            if direction.failures > limits.MAX_FAILED_RECORDS:
                direction.plain.close(by_sender=False)
                if is_client:
                    self._give_up(reasons.LOST if direction.has_lost else reasons.WRONG_KEY)
            return
        if self._is_tls13:
            plain = plain.rstrip(b"\0")
            kind, plain = int.from_bytes(plain[-1:]), plain[:-1]
            if was_early and direction.stage is not Stage.EARLY:
                self._end_early_data(record.stamp)
        if kind == DATA:
            self._deliver(direction, plain, record)
        elif kind == HANDSHAKE:
            self._read_handshake(direction, plain)
        elif kind == ALERT and plain[1:] == _CLOSE_NOTIFY and not self._early:
            direction.plain.close(by_sender=True)

    def _deliver(self, direction: Direction, plain: bytes, record: Record) -> None:
        direction.data_end = record.end
        packet, time, seen = record.stamp
        if direction.stage is Stage.EARLY:
            if self._early_bytes <= limits.MAX_EARLY_DATA_BYTES:
                self._early.append((plain, Stamp(packet, time)))
                self._early_bytes += len(record.body)
            return
        # How far the sender had read is of use only if it is known in terms of the plain text.
        peer = self._server if direction is self._client else self._client
        is_known = seen is not None and peer.data_end <= seen <= peer.done + 1
        direction.plain.feed(plain, (packet, time, peer.plain.end if is_known else None))

    def _end_early_data(self, stamp: Stamp | None) -> None:
        """Without `stamp`, the connection has ended first."""
        if self._takes_early or (stamp is None and self._takes_early is None):
            for plain, sent in self._early:
                self._client.plain.feed(plain, sent)
        was_offered = self._hello is not None and self._hello.offers_early_data
        if stamp and was_offered and self._takes_early is not False and not self._is_early_whole:
            self._client.leave_gap(stamp)
        self._early, self._early_bytes = [], 0

    def _read_handshake(self, direction: Direction, plain: bytes) -> None:
        direction.handshake += plain
        for kind, body in handshake.messages(direction.handshake):
            if direction is self._client:
                if kind == handshake.CLIENT_HELLO and not self._is_tls13:
                    self._hello = handshake.client_hello(body)
                elif kind == handshake.END_OF_EARLY_DATA:
                    self._takes_early = True
                    self._is_early_whole = self._early_bytes <= limits.MAX_EARLY_DATA_BYTES
            elif kind == handshake.SERVER_HELLO and self._hello and not self._is_tls13:
                self._is_answered = True
                self._why_no_keys = self._add_keys(self._hello, handshake.server_hello(body))
            elif kind == handshake.ENCRYPTED_EXTENSIONS:
                self._takes_early = handshake.accepts_early_data(body)

    def _add_keys(self, hello: handshake.ClientHello, answer: handshake.ServerHello) -> str:
        """Says why, if there are none. A renegotiation adds keys to those in use."""
        self._is_tls13 = answer.version == handshake.TLS13
        suite = SUITES.get(answer.suite)
        is_known = self._is_tls13 or answer.version == handshake.TLS12
        if suite is None or answer.is_compressed or not is_known:
            return reasons.UNSUPPORTED
        needed = Label.CLIENT_TRAFFIC_SECRET_0 if self._is_tls13 else Label.CLIENT_RANDOM
        secrets = self._channel.capture.secrets.of(hello.random, needed)
        if needed not in secrets:
            return reasons.NO_KEY
        if self._is_tls13:
            added = keys.of_tls13(suite, secrets)
        else:
            added = keys.of_tls12(suite, secrets[needed], hello.random, answer)
        for direction, more in zip((self._client, self._server), added, strict=True):
            direction.keys = direction.keys[:1] + more
        return ""

    def _end(self) -> None:
        self._end_early_data(None)
        client = self._client
        if client.stage is Stage.DATA:
            return  # What was lost has left a gap, for the reader of the plain text to report.
        # Without the handshake's secret, the client's Finished cannot be opened.
        is_finished_readable = client.stage or len(client.keys) > 1 or not self._is_tls13
        if client.has_lost:
            self._give_up(reasons.LOST)
        elif client.failures > (not is_finished_readable):
            self._give_up(reasons.WRONG_KEY)

    def _give_up(self, reason: str) -> None:
        self._is_over = True
        self._end_early_data(None)
        for direction in (self._client, self._server):
            direction.plain.close(by_sender=False)
        self._channel.skip(reason)
