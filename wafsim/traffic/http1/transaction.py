"""A request and its response while they are being read, and the exchange that they become."""

from dataclasses import dataclass, field
from typing import NamedTuple

from wafsim.model.errors import Position
from wafsim.model.exchange import FULLY_RECORDED, Exchange, Provenance, Response, header_part
from wafsim.traffic import limits
from wafsim.traffic.http1.encoding import decode_body
from wafsim.traffic.http1.inbox import Stamp
from wafsim.traffic.http1.message import Message
from wafsim.traffic.http1.request_line import RequestLine
from wafsim.traffic.reading import Reading

_PARTIAL = (
    "Requests that the capture holds only in part, marked as truncated: {}. Whole requests may "
    "be missing as well. Record with `tcpdump -s 0` and a larger buffer (-B)."
)
_UNANSWERED = "Requests whose response is not in the capture: {}."
_NOT_DECODED = "Response bodies that could not be decompressed, and are replayed as sent: {}."


class Endpoint(NamedTuple):
    address: str
    port: int


@dataclass(slots=True)
class Transaction:
    line: RequestLine
    start: Stamp
    client: Endpoint
    server: Endpoint
    follows_loss: bool
    request: Message = field(default_factory=lambda: Message(limits.MAX_REQUEST_BODY_BYTES))
    status: int = 0
    response: Message | None = None
    request_done: bool = False
    response_done: bool = False

    @property
    def held_bytes(self) -> int:
        """About how much memory it takes."""
        messages = [self.request, self.response] if self.response else [self.request]
        return sum(message.held_bytes for message in messages)

    def exchange(self, reading: Reading) -> Exchange:
        request = self.request
        truncated: set[str] = set()
        absent: set[str] = set()
        if request.headers_cut:
            truncated.add("headers")
            (truncated if request.declares_body else absent).add("body")
        if request.last_header_cut:
            truncated.add(header_part(request.headers[-1][0]))
        if request.body_cut:
            truncated.add("body")
        if truncated:
            reading.count(_PARTIAL)
        response = self._response(truncated, reading)
        marks = Provenance(truncated=frozenset(truncated), absent=frozenset(absent))
        return Exchange(
            *self.line,
            headers=tuple(request.headers),
            body=bytes(request.body),
            response=response,
            time=self.start.time,
            client=self.client.address,
            client_port=self.client.port,
            server=self.server.address,
            server_port=self.server.port,
            provenance=marks if truncated else FULLY_RECORDED,
            position=Position(reading.path, self.start.packet, "packet"),
        )

    def _response(self, truncated: set[str], reading: Reading) -> Response | None:
        message = self.response
        if message is None:
            reading.count(_UNANSWERED)
            return None
        body = bytes(message.body)
        decoded = decode_body(body, b",".join(message.values(b"content-encoding")))
        headers = tuple(message.headers)
        if decoded is None:
            reading.count(_NOT_DECODED)
        else:
            # A server compresses after its WAF has looked. CRS would skip a body marked as encoded.
            headers = tuple(each for each in headers if each[0].lower() != b"content-encoding")
        body, is_whole = decoded or (body, True)
        if message.headers_cut:
            truncated.add("response.headers")
        if message.headers_cut or message.body_cut or not is_whole:
            truncated.add("response.body")
        return Response(self.status, headers, body)
