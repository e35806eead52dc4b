"""Cuts one direction of an HTTP/2 connection into frames."""

import struct
from collections import deque
from typing import NamedTuple

from wafsim.traffic.http1.inbox import Inbox, Stamp

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RST_STREAM, SETTINGS, PUSH_PROMISE, CONTINUATION = 0, 1, 3, 4, 5, 9
LOSS = -1
END_STREAM, END_HEADERS, _PADDED, _PRIORITY = 0x01, 0x04, 0x08, 0x20

_HEADER = struct.Struct(">IBI")
_HEADER_BYTES = _HEADER.size
_STREAM_BITS = 0x7FFFFFFF
_OF_REQUESTS = (DATA, HEADERS, RST_STREAM, PUSH_PROMISE, CONTINUATION)


class Frame(NamedTuple):
    """`payload` has no padding, priority or promised stream. After a LOSS no frame follows."""

    stamp: Stamp
    kind: int
    flags: int = 0
    stream: int = 0
    payload: bytes = b""
    is_cut: bool = False


class Frames:
    """Gives only frames that bear on requests and responses."""

    def __init__(self, inbox: Inbox, *, is_client: bool) -> None:
        self.inbox = inbox
        self.waiting: deque[Frame] = deque()
        self._to_pass = len(PREFACE) if is_client else 0
        self._expects_settings = not is_client
        self._is_lost = False

    def cut(self) -> deque[Frame]:
        inbox, waiting = self.inbox, self.waiting
        if waiting:
            return waiting
        while inbox.stamps and not self._is_lost:
            buffer = inbox.buffer
            if self._to_pass:
                size = len(inbox.take(self._to_pass)) or inbox.pass_gap(self._to_pass)
                self._to_pass -= size
                continue
            if len(buffer) < _HEADER_BYTES:
                if inbox.is_stalled:
                    self._lose()
                break
            size_and_kind, flags, stream = _HEADER.unpack_from(buffer)
            kind, end = size_and_kind & 0xFF, _HEADER_BYTES + (size_and_kind >> 8)
            if self._expects_settings and kind != SETTINGS:
                self._lose()  # The server does not speak HTTP/2.
                break
            self._expects_settings = False
            is_cut = len(buffer) < end
            if kind in _OF_REQUESTS:
                if is_cut and not inbox.is_stalled:
                    break
                payload = _payload(kind, flags, buffer, end)
                stream &= _STREAM_BITS
                waiting.append(Frame(inbox.stamp, kind, flags, stream, payload, is_cut))
            if is_cut:
                self._to_pass = end
            else:
                inbox.drop(end)
        if self._is_lost:
            inbox.discard()
        return waiting

    def _lose(self) -> None:
        self._is_lost = True
        self.waiting.append(Frame(self.inbox.stamp, LOSS))


def _payload(kind: int, flags: int, buffer: bytearray, end: int) -> bytes:
    start = _HEADER_BYTES
    if flags & _PADDED and kind != CONTINUATION:
        end = max(0, end - int.from_bytes(buffer[start : start + 1]))
        start += 1
    if kind == PUSH_PROMISE:
        start += 4
    elif kind == HEADERS and flags & _PRIORITY:
        start += 5
    return bytes(buffer[start:end])
