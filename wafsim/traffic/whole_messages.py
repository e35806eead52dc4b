"""The capture reader's HTTP/1 parser, for a message that is all in memory."""

from wafsim.model.exchange import Headers
from wafsim.traffic import limits
from wafsim.traffic.http1.inbox import Inbox, Parser, Stamp
from wafsim.traffic.http1.message import Message, read_body, read_headers
from wafsim.traffic.http1.request_line import WELL_FORMED


def parse_message(data: bytes) -> Message:
    """`data` is what follows a request's first line."""
    inbox, message = _inbox(data), Message(limits.MAX_REQUEST_BODY_BYTES)
    _run(read_headers(inbox, message))
    if message.declares_body and not message.headers_cut:
        _run(read_body(inbox, message, WELL_FORMED))
    return message


def dechunked(headers: Headers, body: bytes) -> tuple[bytes, bool]:
    """The body as a server passes it to rules, and whether it ends before its last chunk."""
    message = Message(limits.MAX_REQUEST_BODY_BYTES, list(headers))
    if not message.is_chunked:
        return body, False
    # The last line ends are often lost in pasting.
    ending = b"\r\n\r\n" if body.endswith(b"\n0") else b""
    _run(read_body(_inbox(body + ending), message, WELL_FORMED))
    return bytes(message.body), message.body_cut


def _inbox(data: bytes) -> Inbox:
    inbox = Inbox()
    inbox.feed(data, Stamp(0, None))
    inbox.close(by_sender=True)
    return inbox


def _run(parser: Parser[bool]) -> None:
    """A parser never waits for an inbox that is closed."""
    next(parser, None)
