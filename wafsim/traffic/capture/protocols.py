"""Tells from a connection's first bytes what it carries, and starts the reader for that."""

import re
from functools import partial
from typing import NamedTuple

from wafsim.traffic.capture import proxy
from wafsim.traffic.capture.channel import Channel, Talk
from wafsim.traffic.http1.conversation import Conversation
from wafsim.traffic.http1.inbox import Inbox
from wafsim.traffic.http2.frames import PREFACE
from wafsim.traffic.tls.reasons import NO_KEYLOG

TLS_RECORD = re.compile(rb"[\x14-\x17]\x03[\x00-\x04]")
_SETTINGS = re.compile(rb"\0\0.\x04\0\0\0\0\0", re.DOTALL)
_TELLING_BYTES = 9
_OPENINGS = (PREFACE, *proxy.SIGNATURES)
_BAD_PROXY = "the connection's PROXY protocol header is malformed or incomplete"


class _Unread(NamedTuple):
    inboxes: tuple[Inbox, Inbox]
    first_packet: None = None
    held_bytes: int = 0

    def advance(self) -> Talk:
        for inbox in self.inboxes:
            inbox.discard()
        return self


class Opening:
    """Waits for bytes enough. What is neither TLS nor HTTP/2 is tried as HTTP/1.

    The readers of those two are imported when they are needed, as their libraries load slowly.
    """

    held_bytes = 0

    def __init__(
        self, from_client: Inbox, from_server: Inbox, channel: Channel, is_decrypted: bool = False
    ) -> None:
        self._inboxes = from_client, from_server
        self._channel = channel
        self._is_decrypted = is_decrypted

    @property
    def first_packet(self) -> int | None:
        return self._inboxes[0].first_packet

    def advance(self) -> Talk:
        from_client, from_server = self._inboxes
        buffer = from_client.buffer
        while buffer.startswith(proxy.SIGNATURES):
            if not self._read_proxy_header():
                return self
        is_http2, is_tls = buffer.startswith(PREFACE), TLS_RECORD.match(buffer)
        if not buffer and not from_client.is_empty:
            # The client's first bytes are lost, so the server's must tell.
            answer = from_server.buffer
            if len(answer) < _TELLING_BYTES and not (from_server.is_stalled or from_client.is_full):
                return self
            is_http2, is_tls = bool(_SETTINGS.match(answer)), TLS_RECORD.match(answer)
        if is_http2:
            return self._http2().advance()
        if is_tls and not self._is_decrypted:
            return self._tls().advance()
        if len(buffer) < len(PREFACE) and not (from_client.is_stalled or from_server.is_full):
            could_open = any(opening.startswith(buffer) for opening in _OPENINGS)
            if could_open or len(buffer) < 3:
                return self
        return Conversation(from_client, from_server, self._channel).advance()

    def _tls(self) -> Talk:
        if self._channel.capture.secrets.are_none():
            self._channel.skip(NO_KEYLOG)
            return _Unread(self._inboxes)
        from wafsim.traffic.tls.session import Session

        return Session(*self._inboxes, self._channel, partial(Opening, is_decrypted=True))

    def _http2(self) -> Talk:
        from wafsim.traffic.http2.conversation import Http2Conversation

        return Http2Conversation(*self._inboxes, self._channel)

    def _read_proxy_header(self) -> bool:
        """False while it is not whole."""
        inbox = self._inboxes[0]
        try:
            header = proxy.read_header(inbox.buffer)
        except ValueError:
            header = None
        else:
            if header is None and not inbox.is_stalled:
                return False
        if header is None:
            self._channel.skip(_BAD_PROXY, inbox.stamp.packet)
            inbox.drop(proxy.malformed_size(inbox.buffer))
        else:
            inbox.drop(header.size)
            if header.ends:
                self._channel.ends, self._channel.is_stateful = header.ends, True
        return True
