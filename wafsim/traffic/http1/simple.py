"""Reads a well-formed request and its response in one step, when both have arrived whole.

It gives what the general parser would, several times faster, and leaves all else to that.
"""

import re

from wafsim.model.exchange import Headers
from wafsim.model.remembered import Remembered
from wafsim.traffic import limits
from wafsim.traffic.capture.channel import Channel
from wafsim.traffic.http1.inbox import Inbox
from wafsim.traffic.http1.limits import MAX_REMEMBERED_HEADERS

_REQUEST_LINE = re.compile(rb"(?!CONNECT)([A-Z]++) (\S++) (HTTP/1\.[01])(?=\r\n)")
_STATUS_LINE = re.compile(rb"HTTP/1\.[01] (100|[2-5]\d\d)(?: [^\r\n]{0,200}+)?(?=\r\n)")
# Matched on a head in lower case. A line without a colon is a header without a value.
_NOTABLE = re.compile(
    rb"\n(content-(?:length|encoding)|transfer-encoding|upgrade)(?:: ?([^\r]*+)|(?![^\r]))"
)
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,8})\r\n")
_CR, _LF = b"\r\n"

_Head = tuple[Headers, dict[bytes, bytes]]


class UnusualError(Exception):
    """The next message needs the general parser."""


def _parse_line(line: bytes) -> tuple[bytes, bytes]:
    if line[0] in b" \t" or _LF in line or _CR in line:
        raise UnusualError
    name, _, value = line.partition(b":")
    return name, value.strip(b" \t")


def _parse_head(head: bytes) -> _Head:
    """Each line comes after its CRLF. Also gives the headers that bear on parsing."""
    found = _NOTABLE.findall(head.lower())
    notable = dict(found)
    if len(notable) < len(found):
        raise UnusualError
    return tuple(map(_LINES.__getitem__, head.split(b"\r\n")[1:])), notable


_LINES = Remembered(_parse_line, MAX_REMEMBERED_HEADERS)
_HEADS = Remembered(_parse_head, MAX_REMEMBERED_HEADERS)


def read_simple(from_client: Inbox, from_server: Inbox, channel: Channel) -> None:
    """Hand over whole exchanges until one is incomplete. Raises `UnusualError` at any other."""
    sent, answered, add = from_client.buffer, from_server.buffer, channel.capture.order.add
    while sent and answered:
        line = _REQUEST_LINE.match(sent)
        if line is None:
            raise UnusualError
        method, uri, version = line.groups()
        request = _read_message(sent, line.end(), limits.MAX_REQUEST_BODY_BYTES, True)
        if request is None:
            return
        headers, body, notable, size = request
        if b"upgrade" in notable:
            raise UnusualError
        status, end = 100, 0
        while status == 100:
            line = _STATUS_LINE.match(answered, end)
            if line is None:
                if end == len(answered):
                    return
                raise UnusualError
            status = int(line[1])
            has_body = status not in (100, 204, 304) and method != b"HEAD"
            response = _read_message(answered, line.end(), limits.MAX_RESPONSE_BODY_BYTES, has_body)
            if response is None:
                return
            response_headers, page, notable, end = response
        if page is None:
            if not from_server.ends_cleanly:
                return
            page, end = bytes(answered[end:]), len(answered)
            if len(page) > limits.MAX_RESPONSE_BODY_BYTES:
                raise UnusualError
        _, packet, time, _ = from_client.stamps[0]
        parts = method, uri, version, headers, body or b""
        answer = status, response_headers, page, b"content-encoding" in notable
        add((packet, time, channel.ends, parts, answer, None), size + end)
        channel.is_accounted_for = True
        from_client.drop(size)
        from_server.drop(end)


def _read_message(
    buffer: bytearray, start: int, body_limit: int, has_body: bool
) -> tuple[Headers, bytes | None, dict[bytes, bytes], int] | None:
    """From the end of the first line: headers, any declared body, notable headers, and the end."""
    end = buffer.find(b"\r\n\r\n", start, limits.MAX_HEAD_BYTES)
    if end < 0:
        return None
    headers, notable = _HEADS[bytes(buffer[start:end])]
    if len(headers) > limits.MAX_HEADER_LINES:
        raise UnusualError
    end += 4
    if not has_body:
        return headers, b"", notable, end
    if b"transfer-encoding" in notable:
        if notable[b"transfer-encoding"] != b"chunked":
            raise UnusualError
        chunked = _read_chunks(buffer, end, body_limit)
        return chunked and (headers, chunked[0], notable, chunked[1])
    length = notable.get(b"content-length")
    if length is None:
        return headers, None, notable, end
    if not length.isdigit() or len(length) > 9 or (size := int(length)) > body_limit:
        raise UnusualError
    if len(buffer) < end + size:
        return None
    return headers, bytes(buffer[end : end + size]), notable, end + size


def _read_chunks(buffer: bytearray, at: int, body_limit: int) -> tuple[bytes, int] | None:
    body = bytearray()
    while at < len(buffer):
        line = _CHUNK_SIZE.match(buffer, at)
        if line is None:
            raise UnusualError
        size = int(line[1], 16)
        at = line.end() + size + 2
        if at > len(buffer):
            break
        if not buffer.startswith(b"\r\n", at - 2) or len(body) + size > body_limit:
            raise UnusualError
        if not size:
            return bytes(body), at
        body += buffer[line.end() : at - 2]
    return None
