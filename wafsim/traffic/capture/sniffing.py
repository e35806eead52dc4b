"""Finds which end is the client of a connection whose start was not captured."""

import re

from wafsim.traffic import limits
from wafsim.traffic.capture import proxy
from wafsim.traffic.capture.protocols import TLS_RECORD
from wafsim.traffic.http1.conversation import STATUS_LINE
from wafsim.traffic.http1.inbox import Inbox
from wafsim.traffic.http1.request_line import WELL_FORMED
from wafsim.traffic.http2.frames import PREFACE
from wafsim.traffic.tls.reasons import NO_HANDSHAKE

_CLIENT_HELLO = re.compile(rb"\x16\x03[\x00-\x04]..\x01", re.DOTALL)
_TLS_DATA = re.compile(rb"\x17\x03\x03(?=([\x00-\x48].))", re.DOTALL)
# A HEADERS frame on a client's stream that starts with an indexed method or status.
_HTTP2_HEADERS = re.compile(
    rb"\0[\0-\x3f].\x01(?:[\x04\x05]\0...|[\x24\x25]\0.{8})[\x82\x83\x88-\x8e]", re.DOTALL
)
_INSIDE_HTTP2 = (
    "the capture starts inside this HTTP/2 connection, so its compressed headers cannot be "
    "decoded; start recording before the clients connect"
)


class Sniffer:
    """Watches one direction. `is_client` stays None until it shows the start of a message.

    `unreadable` is why the connection is skipped, should no such start ever come.
    """

    def __init__(self, inbox: Inbox) -> None:
        self.is_client: bool | None = None
        self.is_certain = False
        self.unreadable = ""
        self._inbox = inbox
        self._searched = 0
        self._seen = 0

    def look(self) -> None:
        """Search the bytes that are new, up to the next gap."""
        buffer = self._inbox.buffer
        if buffer.startswith((PREFACE, *proxy.SIGNATURES)) or _CLIENT_HELLO.match(buffer):
            self.is_client = self.is_certain = True
        if self.is_client is not None:
            return
        end = buffer.rfind(b"\n", self._seen) + 1
        self._seen = len(buffer)
        if not end:
            return
        request = WELL_FORMED.search(buffer, self._searched, end)
        status = STATUS_LINE.search(buffer, self._searched, request.start() if request else end)
        self._searched = end
        if first := status or request:
            # Further in, the line may be text in a body.
            self.is_client, self.is_certain = status is None, first.start() == 0

    def move_on(self) -> bool:
        """Drop bytes in which no message can start any more. False if there are none."""
        inbox = self._inbox
        if inbox.is_empty:
            return False
        is_full = len(inbox.buffer) > limits.MAX_HEAD_BYTES or inbox.is_full
        is_encrypted = self.unreadable == NO_HANDSHAKE or _starts_with_record(inbox.buffer)
        if not (inbox.is_stalled or is_full or is_encrypted):
            return False
        self.unreadable = self.unreadable or _why_unreadable(inbox.buffer)
        inbox.drop(len(inbox.buffer))
        inbox.pass_gap()
        self._searched = self._seen = 0
        return True


def _starts_with_record(buffer: bytearray) -> bool:
    # The first bytes of a ClientHello are worth waiting for.
    return len(buffer) > 5 and TLS_RECORD.match(buffer) is not None


def _why_unreadable(buffer: bytearray) -> str:
    if TLS_RECORD.match(buffer):
        return NO_HANDSHAKE
    for record in _TLS_DATA.finditer(buffer):
        end = record.end() + 2 + int.from_bytes(record[1])
        if end == len(buffer) or TLS_RECORD.match(buffer, end):
            return NO_HANDSHAKE
    return _INSIDE_HTTP2 if _HTTP2_HEADERS.search(buffer) else ""
