"""Reads both directions of an HTTP/1 connection and pairs each request with its response.

Responses come in the order of their requests. Once bytes are lost that order proves nothing, so
a response must then start exactly where its request's sender had got to; in doubt there is none.
"""

import re
from collections import deque
from collections.abc import Callable

from wafsim.traffic import limits
from wafsim.traffic.http1.inbox import Inbox, Parser, Stamp
from wafsim.traffic.http1.message import Message, read_body, read_headers, read_until_close
from wafsim.traffic.http1.request_line import (
    WELL_FORMED,
    RequestLine,
    is_http,
    is_plausible,
    split_request_line,
)
from wafsim.traffic.http1.transaction import Endpoint, Transaction

STATUS_LINE = re.compile(rb"HTTP/1\.[01] \d{3}\s")
_LENIENT_STATUS_LINE = re.compile(rb"\s*HTTP/\S+[ \t]+(\d{3})\s", re.IGNORECASE)
_ANSWER = b"HTTP/"

HTTP2 = "the connection is HTTP/2, and only HTTP/1 is read"
_STARTS_INSIDE = "the capture starts inside a request"
_LOST = "the start of a request is missing from the capture, or its first line is cut off"
_NOT_A_REQUEST = "a client sent bytes that are not an HTTP request"


class Conversation:
    """Feed the inboxes, then call `advance`. `skip` gets a reason and a packet number."""

    def __init__(
        self,
        from_client: Inbox,
        from_server: Inbox,
        client: Endpoint,
        server: Endpoint,
        skip: Callable[[str, int], None],
    ) -> None:
        self.is_http = not from_client.from_start
        self._from_client, self._from_server = from_client, from_server
        self._client, self._server = client, server
        self._skip = skip
        self._open: deque[Transaction] = deque()
        self._unanswered: deque[Transaction] = deque()
        self._reading: Transaction | None = None
        self._answering: Transaction | None = None
        self._waiting_bytes = 0
        self._responses_in_step = True
        self._requests_ended = self._responses_ended = self._is_tunnel = False
        self._requests = self._read_requests()
        self._responses = self._read_responses()

    @property
    def first_packet(self) -> int | None:
        """Where the oldest request that is not yet handed over started."""
        if oldest := (self._open[0] if self._open else self._reading):
            return oldest.start.packet
        return None if self._from_client.is_empty else self._from_client.stamp.packet

    @property
    def held_bytes(self) -> int:
        reading = self._reading.request.held_bytes if self._reading else 0
        response = self._answering.response if self._answering else None
        return self._waiting_bytes + reading + (response.held_bytes if response else 0)

    def advance(self) -> list[Transaction]:
        """Parse all that can be parsed, and hand over what is finished, in order."""
        before = None
        while before != (now := self._progress()):
            before = now
            next(self._requests, None)
            next(self._responses, None)
        finished = []
        while self._open and self._open[0].request_done and self._open[0].response_done:
            finished.append(self._open.popleft())
            self._waiting_bytes -= finished[-1].request.held_bytes
        return finished

    def _progress(self) -> tuple[object, ...]:
        offsets = self._from_client.offset, self._from_server.offset
        return offsets, len(self._unanswered), self._requests_ended, self._responses_ended

    def _read_requests(self) -> Parser[None]:
        inbox = self._from_client
        is_first, follows_loss = True, False
        while not self._is_tunnel and (yield from inbox.has_more()):
            start = inbox.stamp
            length = yield from inbox.line_length(limits.MAX_HEAD_BYTES)
            raw = bytes(inbox.buffer[:length])
            if raw.isspace():
                inbox.take(length)
                continue
            line = split_request_line(raw)
            if is_first and start.seen is not None:
                # Without the handshake, whole messages may be missing before the first.
                follows_loss = not (inbox.from_start and self._from_server.from_start)
            from_start = inbox.from_start or not is_first
            if not from_start:
                # What a capture starts with may be the tail of a body, or of a request line.
                line = line if WELL_FORMED.match(raw) else None
            if not self.is_http and not (line and is_http(line)):
                # What a web server answers was meant as a request, however it looks.
                answer = yield from self._first_answer()
                self.is_http = answer == _ANSWER
                if self._from_server.from_start and not _ANSWER.startswith(answer):
                    break
            if line and (is_http(line) or (self.is_http and is_plausible(line))):
                self.is_http = True
                inbox.take(length)
                follows_loss = not (yield from self._read_request(line, start, follows_loss))
                if follows_loss:
                    yield from self._find_request()
            else:
                reason = self._why_no_request(length) if from_start else _STARTS_INSIDE
                self.is_http |= yield from self._find_request()
                if self.is_http:
                    self._skip(reason, start.packet)
                follows_loss = True
            is_first = False
        self._requests_ended = True
        yield from _drain(inbox)

    def _find_request(self) -> Parser[bool]:
        inbox = self._from_client
        found = False
        while not found and not self._is_tunnel and (yield from inbox.has_more()):
            inbox.pass_gap()
            _, found = yield from inbox.take_until(WELL_FORMED)
        return found

    def _why_no_request(self, line_length: int) -> str:
        inbox = self._from_client
        if not line_length and len(inbox.buffer) >= limits.MAX_HEAD_BYTES:
            return f"the request line is longer than {limits.MAX_HEAD_BYTES // limits.MIB} MiB"
        return _NOT_A_REQUEST if line_length or inbox.ends_cleanly else _LOST

    def _first_answer(self) -> Parser[bytes]:
        """The server's first few bytes, as far as they were captured."""
        inbox = self._from_server
        while not (
            len(inbox.buffer) >= len(_ANSWER) or inbox.is_stalled or self._from_client.is_full
        ):
            yield
        return bytes(inbox.buffer[: len(_ANSWER)])

    def _read_request(self, line: RequestLine, start: Stamp, follows_loss: bool) -> Parser[bool]:
        inbox = self._from_client
        transaction = Transaction(line, start, self._client, self._server, follows_loss)
        request = transaction.request
        request.head_bytes = len(line.uri)
        self._reading = transaction
        in_step = yield from read_headers(inbox, request)
        if not line.version and not request.headers:
            request.headers_cut = False  # HTTP/0.9 has no headers, nor a blank line.
        self._expect_response(transaction)
        if in_step and request.declares_body:
            in_step = yield from read_body(inbox, request, WELL_FORMED)
        transaction.request_done = True
        self._reading = None
        self._waiting_bytes += request.held_bytes
        if line.method == b"CONNECT" or request.values(b"upgrade"):
            # Only the response tells whether HTTP goes on.
            while not (transaction.response_done or transaction.status or inbox.is_full):
                yield
        return in_step

    def _expect_response(self, transaction: Transaction) -> None:
        self._open.append(transaction)
        self._unanswered.append(transaction)
        if self._responses_ended or len(self._unanswered) > limits.MAX_UNANSWERED_REQUESTS:
            self._give_up_oldest()

    def _give_up_oldest(self) -> None:
        self._unanswered.popleft().response_done = True
        self._responses_in_step = False

    def _read_responses(self) -> Parser[None]:
        inbox = self._from_server
        while not self._is_tunnel and (yield from inbox.has_more()):
            # Where a response ends depends on its request, which may still be held up.
            while not (self._unanswered or self._requests_ended or inbox.is_full):
                yield
            if self._requests_ended and not self._unanswered:
                break
            if not (yield from self._read_response()):
                yield from self._find_response()
        self._responses_ended = True
        while self._unanswered:
            self._give_up_oldest()
        yield from _drain(inbox)

    def _find_response(self) -> Parser[None]:
        inbox = self._from_server
        self._responses_in_step = found = False
        while not found and (yield from inbox.has_more()):
            if not inbox.pass_gap():
                _, found = yield from inbox.take_until(STATUS_LINE)
            while self._unanswered and (self._unanswered[0].start.seen or 0) < inbox.offset:
                self._give_up_oldest()

    def _read_response(self) -> Parser[bool]:
        """Read up to the end of a final response. True if the next one starts right after it."""
        inbox = self._from_server
        offset = inbox.offset
        status = 100
        while status < 200 and status != 101:
            length = yield from inbox.line_length(limits.MAX_HEAD_BYTES)
            if length and inbox.buffer[:length].isspace():
                inbox.take(length)
                continue
            status_line = _LENIENT_STATUS_LINE.match(bytes(inbox.buffer[:length]))
            if status_line is None:
                return False
            inbox.take(length)
            status, response = int(status_line[1]), Message(limits.MAX_RESPONSE_BODY_BYTES)
            in_step = yield from read_headers(inbox, response)
            if status < 200 and status != 101 and not in_step:
                return False
        transaction = self._answering = self._request_answered_at(offset)
        method = transaction.line.method if transaction else None
        self._is_tunnel = status == 101 or (method == b"CONNECT" and status < 300)
        if transaction:
            transaction.status, transaction.response = status, response
            if status == 101 and b"h2c" in response.values(b"upgrade"):
                self._skip(HTTP2, transaction.start.packet)
        if transaction is None:
            in_step = False  # It may answer a HEAD, so its length cannot be trusted.
        elif in_step and not (self._is_tunnel or method == b"HEAD" or status in (204, 304)):
            if response.declares_body:
                in_step = yield from read_body(inbox, response, STATUS_LINE)
            else:
                yield from read_until_close(inbox, response)
        if transaction:
            transaction.response_done = True
        self._answering = None
        return in_step or self._is_tunnel

    def _request_answered_at(self, offset: int) -> Transaction | None:
        while self._unanswered:
            oldest = self._unanswered[0]
            seen = oldest.start.seen
            if seen == offset or (self._responses_in_step and not oldest.follows_loss):
                self._responses_in_step = True
                return self._unanswered.popleft()
            if seen is not None and seen > offset:
                break
            self._give_up_oldest()
        return None


def _drain(inbox: Inbox) -> Parser[None]:
    while (yield from inbox.has_more()):
        inbox.discard()
