"""Reads both directions of an HTTP/1 connection and pairs each request with its response.

Responses come in the order of their requests. Once bytes are lost that order proves nothing, so
a response must then start exactly where its request's sender had got to; in doubt there is none.
"""

import re
from collections import deque

from wafsim.traffic import limits
from wafsim.traffic.capture.channel import Channel, Talk
from wafsim.traffic.http1.inbox import Inbox, Parser, Stamp
from wafsim.traffic.http1.message import Message, read_body, read_headers, read_until_close
from wafsim.traffic.http1.request_line import (
    WELL_FORMED,
    RequestLine,
    is_http,
    is_plausible,
    split_request_line,
)
from wafsim.traffic.http1.simple import UnusualError, read_simple
from wafsim.traffic.http1.transaction import Transaction

STATUS_LINE = re.compile(rb"HTTP/1\.[01] \d{3}\s")
_LENIENT_STATUS_LINE = re.compile(rb"\s*HTTP/\S+[ \t]+(\d{3})\s", re.IGNORECASE)
_ANSWER = b"HTTP/"
# An incomplete exchange is looked at again so often, before the general parser takes it.
_SIMPLE_ATTEMPTS = 3

_STARTS_INSIDE = "the capture starts inside a request"
_LOST = "the start of a request is missing from the capture, or its first line is cut off"
_NOT_A_REQUEST = "a client sent bytes that are not an HTTP request"


class Conversation:
    """Feed the inboxes, then call `advance`. Each direction has a parser only inside a message."""

    # Most conversations never change these, and a default costs nothing to set up.
    _request_parser: Parser[None] | None = None
    _response_parser: Parser[None] | None = None
    _reading: Transaction | None = None
    _answering: Transaction | None = None
    _upgraded: Transaction | None = None
    _waiting_bytes = _attempts = 0
    _responses_in_step = _is_first = True
    _follows_loss = _requests_ended = _responses_ended = _is_tunnel = False

    def __init__(self, from_client: Inbox, from_server: Inbox, channel: Channel) -> None:
        self._from_client, self._from_server, self._channel = from_client, from_server, channel
        self._is_http = not from_client.from_start
        self._is_at_rest = from_client.from_start and from_server.from_start
        self._open: deque[Transaction] = deque()
        self._unanswered: deque[Transaction] = deque()

    @property
    def first_packet(self) -> int | None:
        if oldest := (self._open[0] if self._open else self._reading):
            return oldest.start.packet
        return self._from_client.first_packet

    @property
    def held_bytes(self) -> int:
        reading = self._reading.request.held_bytes if self._reading else 0
        response = self._answering.response if self._answering else None
        return self._waiting_bytes + reading + (response.held_bytes if response else 0)

    @property
    def is_resting(self) -> bool:
        """Whether a new conversation would read the rest just as well."""
        is_empty = self._from_client.is_empty and self._from_server.is_empty
        return self._is_at_rest and self._is_http and is_empty

    def advance(self) -> Talk:
        while not (self._is_at_rest and self._read_simple()):
            # In step, a response is read as soon as its request is. Otherwise it may belong to
            # any request, so all of them are read first.
            has_moved = (
                (self._is_in_step and self._step_responses())
                or self._step_requests()
                or self._step_responses()
            )
            self._hand_over()
            if self._upgraded and self._upgraded.request_done and not self._request_parser:
                return self._switch_to_http2(self._upgraded)
            self._is_at_rest = self._has_come_to_rest()
            if not has_moved:
                break
        return self

    @property
    def _is_in_step(self) -> bool:
        unanswered = self._unanswered
        return self._responses_in_step and not (unanswered and unanswered[0].follows_loss)

    def _has_come_to_rest(self) -> bool:
        is_busy = self._open or self._request_parser or self._response_parser
        is_over = self._is_tunnel or self._requests_ended or self._responses_ended
        is_in_doubt = self._is_first or self._follows_loss or not self._responses_in_step
        return not (is_busy or is_over or is_in_doubt)

    def _read_simple(self) -> bool:
        """True if there is nothing to do but wait."""
        from_client, from_server = self._from_client, self._from_server
        before = from_client.offset
        try:
            read_simple(from_client, from_server, self._channel)
            can_wait = True
        except UnusualError:
            can_wait = False
        if from_client.offset != before:
            self._is_http, self._is_first, self._attempts = True, False, 0
        if not (from_client.stamps or from_server.stamps):
            return True
        self._attempts += 1
        is_stalled = from_client.is_stalled or from_server.is_stalled
        return can_wait and not is_stalled and self._attempts <= _SIMPLE_ATTEMPTS

    def _hand_over(self) -> None:
        self._channel.is_accounted_for |= self._is_http
        while self._open and self._open[0].request_done and self._open[0].response_done:
            finished = self._open.popleft()
            self._waiting_bytes -= finished.request.held_bytes
            self._attempts = 0
            finished.hand_over(self._channel)

    def _switch_to_http2(self, first: Transaction) -> Talk:
        from wafsim.traffic.http2.conversation import Http2Conversation

        for transaction in self._open:
            if transaction is not first:
                transaction.hand_over(self._channel)
        first.status, first.response = 0, None
        inboxes = self._from_client, self._from_server
        return Http2Conversation(*inboxes, self._channel, first).advance()

    def _step_requests(self) -> bool:
        """Go on with a request, or start the next. False if nothing moved."""
        inbox = self._from_client
        before = inbox.offset, len(self._open)
        if self._request_parser is None:
            if self._requests_ended:
                inbox.discard()
                return False
            if self._is_tunnel or (inbox.closed and inbox.is_empty):
                self._requests_ended = True
                return True
            if inbox.is_empty:
                return False
            self._request_parser = self._read_next_request()
        if next(self._request_parser, True):
            self._request_parser = None
            return True
        return before != (inbox.offset, len(self._open))

    def _step_responses(self) -> bool:
        inbox = self._from_server
        before = inbox.offset, len(self._unanswered)
        if self._response_parser is None:
            if self._upgraded:
                return False
            if self._responses_ended:
                inbox.discard()
                return False
            is_needless = self._is_tunnel or (self._requests_ended and not self._unanswered)
            if is_needless or (inbox.closed and inbox.is_empty):
                self._responses_ended = True
                while self._unanswered:
                    self._give_up_oldest()
                return True
            if not self._is_in_step and self._give_up_passed():
                return True
            # Where a response ends depends on its request, which may still be held up.
            if inbox.is_empty or not (self._unanswered or inbox.is_full):
                return False
            self._response_parser = self._read_next_response()
        if next(self._response_parser, True):
            self._response_parser = None
            return True
        return before != (inbox.offset, len(self._unanswered))

    def _read_next_request(self) -> Parser[None]:
        inbox = self._from_client
        start = inbox.stamp
        length = yield from inbox.line_length(limits.MAX_HEAD_BYTES)
        raw = bytes(inbox.buffer[:length])
        if raw.isspace():
            inbox.drop(length)
            return
        line = split_request_line(raw)
        if self._is_first and start.seen is not None:
            # Without the handshake, whole messages may be missing before the first.
            self._follows_loss = not (inbox.from_start and self._from_server.from_start)
        from_start = inbox.from_start or not self._is_first
        self._is_first = False
        if not from_start:
            # What a capture starts with may be the tail of a body, or of a request line.
            line = line if WELL_FORMED.match(raw) else None
        if not self._is_http and not (line and is_http(line)):
            # What a web server answers was meant as a request, however it looks.
            answer = yield from self._first_answer()
            self._is_http = answer == _ANSWER
            if self._from_server.from_start and not _ANSWER.startswith(answer):
                self._requests_ended = True
                return
        if line and (is_http(line) or (self._is_http and is_plausible(line))):
            self._is_http = True
            inbox.drop(length)
            self._follows_loss = not (yield from self._read_request(line, start))
            if self._follows_loss:
                yield from self._find_request()
        else:
            reason = self._why_no_request(length) if from_start else _STARTS_INSIDE
            self._is_http |= yield from self._find_request()
            if self._is_http:
                self._channel.skip(reason, start.packet)
            self._follows_loss = True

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

    def _read_request(self, line: RequestLine, start: Stamp) -> Parser[bool]:
        inbox = self._from_client
        transaction = Transaction(line, start, self._follows_loss)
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

    def _read_next_response(self) -> Parser[None]:
        if not (yield from self._read_response()):
            yield from self._find_response()

    def _find_response(self) -> Parser[None]:
        inbox = self._from_server
        self._responses_in_step = found = False
        while not found and (yield from inbox.has_more()):
            if not inbox.pass_gap():
                _, found = yield from inbox.take_until(STATUS_LINE)
            self._give_up_passed()

    def _give_up_passed(self) -> bool:
        """Those whose response would have started by now. False if there are none."""
        unanswered, before = self._unanswered, len(self._unanswered)
        while unanswered and (unanswered[0].start.seen or 0) < self._from_server.offset:
            self._give_up_oldest()
        return len(unanswered) < before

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
            if status == 101 and in_step and b"h2c" in response.values(b"upgrade"):
                self._upgraded, self._answering = transaction, None
                return True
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
