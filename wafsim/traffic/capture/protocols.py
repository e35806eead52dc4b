"""Tells from a connection's first bytes what it carries, and which end is the client."""

import re
from enum import Enum, auto

from wafsim.traffic import limits
from wafsim.traffic.http1.conversation import STATUS_LINE
from wafsim.traffic.http1.inbox import Inbox
from wafsim.traffic.http1.request_line import WELL_FORMED

_HTTP2_PREFACE = b"PRI * HTTP/2.0"
_TLS_RECORD = re.compile(rb"[\x14-\x17]\x03[\x00-\x04]")


class Protocol(Enum):
    HTTP1 = auto()
    HTTP2 = auto()
    TLS = auto()


def from_opening(from_client: Inbox) -> Protocol | None:
    """None until there are bytes enough. HTTP1 stands for anything that its parser should try."""
    opening = bytes(from_client.buffer[: len(_HTTP2_PREFACE)])
    if opening == _HTTP2_PREFACE:
        return Protocol.HTTP2
    if _TLS_RECORD.match(opening):
        return Protocol.TLS
    if len(opening) == len(_HTTP2_PREFACE) or (from_client.is_stalled and not from_client.is_empty):
        return Protocol.HTTP1
    return None


class Sniffer:
    """Watches one direction of a connection whose start was not captured."""

    def __init__(self, inbox: Inbox) -> None:
        self.protocol: Protocol | None = None
        self.is_client = False
        self.is_certain = False
        self._inbox = inbox
        self._searched = 0
        self._seen = 0

    def look(self) -> None:
        """Search the bytes that are new, up to the next gap."""
        if self.protocol:
            return
        if (opening := from_opening(self._inbox)) in (Protocol.TLS, Protocol.HTTP2):
            self.protocol = opening
            return
        buffer = self._inbox.buffer
        end = buffer.rfind(b"\n", self._seen) + 1
        self._seen = len(buffer)
        if not end:
            return
        request = WELL_FORMED.search(buffer, self._searched, end)
        status = STATUS_LINE.search(buffer, self._searched, request.start() if request else end)
        self._searched = end
        if first := status or request:
            self.protocol, self.is_client = Protocol.HTTP1, status is None
            # Further in, the line may be text in a body.
            self.is_certain = first.start() == 0

    def move_on(self) -> bool:
        """Drop bytes in which no message can start any more. False if there are none."""
        inbox = self._inbox
        if inbox.is_empty or not (inbox.is_stalled or len(inbox.buffer) > limits.MAX_HEAD_BYTES):
            return False
        inbox.take(len(inbox.buffer))
        inbox.pass_gap()
        self._searched = self._seen = 0
        return True
