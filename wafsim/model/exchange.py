"""One request with its response, as bytes, and how much of it the recording really held."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Literal

from wafsim.model.errors import Position
from wafsim.model.production import Production

Headers = tuple[tuple[bytes, bytes], ...]
Label = Literal["benign", "attack"]
Mark = Literal["recorded", "assumed", "truncated", "absent"]

# A status line and the headers of a plain answer, for recordings that give a body's size alone.
TYPICAL_RESPONSE_HEAD_BYTES = 250
# A larger size is not believed. A hundred million of these still add up within 64 bits.
MAX_WIRE_BYTES = 2**36
STATUSES_WITHOUT_BODY = (101, 204, 304)
# With these, a server turns a request away before it has the body that was announced.
_BODY_NOT_READ = (400, 408, 413, 417)
_STATUS_LINE_BYTES = len(b"HTTP/1.1 200 OK\r\n")
_MAX_LENGTH_DIGITS = 18


@dataclass(frozen=True, slots=True)
class Provenance:
    """Which parts of an exchange a reader filled in, found cut off, or never had.

    The parts are `time`, `client`, `method`, `uri`, `version`, `headers`, `header:<name>` (lower
    case), `body`, `response`, `response.headers` and `response.body`. A part that is not listed is
    recorded. `headers` under `absent` or `truncated` speaks for the headers that the exchange
    lacks: they may have been sent. `recorded` lists the exceptions, known not to have been sent.
    """

    assumed: frozenset[str] = frozenset()
    truncated: frozenset[str] = frozenset()
    absent: frozenset[str] = frozenset()
    recorded: frozenset[str] = frozenset()

    def listed(self, part: str) -> Mark | None:
        if part in self.assumed:
            return "assumed"
        if part in self.truncated:
            return "truncated"
        if part in self.absent:
            return "absent"
        return "recorded" if part in self.recorded else None

    def __reduce__(self) -> tuple[object, tuple[frozenset[str], ...]]:
        return shared_provenance, (self.assumed, self.truncated, self.absent, self.recorded)


FULLY_RECORDED = Provenance()


@lru_cache(maxsize=256)
def shared_provenance(*marks: frozenset[str]) -> Provenance:
    """Nearly all exchanges of a recording have the same."""
    return Provenance(*marks) if any(marks) else FULLY_RECORDED


def header_part(name: bytes) -> str:
    return "header:" + name.lower().decode("utf-8", "surrogateescape")


def find_header(headers: Headers, name: bytes) -> bytes | None:
    """The first value of a header. `name` is in lower case."""
    size = len(name)
    for key, value in headers:
        if len(key) == size and key.lower() == name:
            return value
    return None


def declared_length(headers: Headers) -> int | None:
    """None for a body that is chunked, or whose length is not given as a number."""
    length = (find_header(headers, b"content-length") or b"").strip()
    if not length or find_header(headers, b"transfer-encoding") is not None:
        return None
    return int(length) if length.isdigit() and len(length) <= _MAX_LENGTH_DIGITS else None


def response_head_bytes(headers: Headers) -> int:
    return _STATUS_LINE_BYTES + _head_bytes(headers)


@dataclass(slots=True, unsafe_hash=True)
class Response:
    status: int = 200
    headers: Headers = ()
    body: bytes = b""

    def __reduce__(self) -> tuple[type, tuple[int, Headers, bytes]]:
        return Response, (self.status, self.headers, self.body)


@dataclass(frozen=True, slots=True)
class Expectation:
    """Ids of the rules that must, and must not, log a match.

    With `isolated`, no rule but those of `match` may.
    """

    match: tuple[str, ...] = ()
    no_match: tuple[str, ...] = ()
    isolated: bool = False
    blocked: bool | None = None


@dataclass(slots=True, unsafe_hash=True)
class Exchange:
    """Bodies are de-chunked. `time` is in seconds since the epoch. `wire_sent` and
    `wire_received` are the sizes of the whole response and request, where the recording tells more
    than the parts do. Ask `sent_bytes` and `received_bytes`, which know both.

    Nothing changes one once it has left `traffic`. It is not frozen, nor are its response and
    position, because that would slow reading by a tenth.
    """

    method: bytes
    uri: bytes
    version: bytes = b"HTTP/1.1"
    headers: Headers = ()
    body: bytes = b""
    response: Response | None = None
    id: str = ""
    time: float | None = None
    client: str | None = None
    client_port: int | None = None
    server: str | None = None
    server_port: int | None = None
    label: Label | None = None
    expect: Expectation | None = None
    provenance: Provenance = FULLY_RECORDED
    position: Position | None = None
    production: Production | None = None
    wire_sent: int | None = None
    wire_received: int | None = None

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # A dataclass pickles five times as slowly.
        return Exchange, _FIELDS(self)

    def mark(self, part: str) -> Mark:
        """How far a part can be trusted."""
        if listed := self.provenance.listed(part):
            return listed
        if part.startswith("header:"):
            whole = self.mark("headers")
            name = part.removeprefix("header:").encode("utf-8", "surrogateescape")
            sent = find_header(self.headers, name) is not None
            return "recorded" if sent and whole != "assumed" else whole
        if part.startswith("response."):
            return self.mark("response")
        optional = {"response": self.response, "time": self.time, "client": self.client}
        return "absent" if optional.get(part, True) is None else "recorded"

    @property
    def request_bytes(self) -> int:
        """About the size of the request as it is held."""
        request_line = len(self.method) + len(self.uri) + len(self.version) + 4
        return request_line + _head_bytes(self.headers) + len(self.body)

    @property
    def response_bytes(self) -> int:
        if self.response is None:
            return 0
        return _head_bytes(self.response.headers) + len(self.response.body)

    @property
    def total_bytes(self) -> int:
        return self.request_bytes + self.response_bytes

    @property
    def sent_bytes(self) -> int | None:
        """What the response took on the wire, headers too. None if the recording cannot tell."""
        response = self.response
        if self.wire_sent is not None or response is None:
            return self.wire_sent
        body = self._sent_body_bytes(response)
        if body is None:
            return None
        head = response_head_bytes(response.headers)
        if self.mark("response.headers") != "recorded":
            head = max(head, TYPICAL_RESPONSE_HEAD_BYTES)
        return head + body

    def _sent_body_bytes(self, response: Response) -> int | None:
        if self.method == b"HEAD" or response.status in STATUSES_WITHOUT_BODY:
            return 0
        # A body that a reader decompressed keeps the Content-Length with which it was sent.
        length = declared_length(response.headers)
        if length is not None and length <= MAX_WIRE_BYTES:
            return length
        if self.production and find_header(response.headers, b"content-encoding"):
            return None  # A WAF logs the body before its server compresses it.
        return len(response.body) if self.mark("response.body") == "recorded" else None

    @property
    def received_bytes(self) -> int:
        """What the request took on the wire, as far as is known. At least `request_bytes`."""
        return self.received_for(self.request_bytes)

    def received_for(self, held: int) -> int:
        """`received_bytes`, for a caller that has `request_bytes` at hand."""
        if self.wire_received is not None:
            return max(held, self.wire_received)
        if self.provenance.listed("body") in (None, "recorded") or (
            self.response and self.response.status in _BODY_NOT_READ
        ):
            return held
        length = declared_length(self.headers) or 0
        return held + max(length - len(self.body), 0) if length <= MAX_WIRE_BYTES else held


_FIELDS = attrgetter(*Exchange.__match_args__)


def _head_bytes(headers: Headers) -> int:
    return len(b"".join(chain.from_iterable(headers))) + 4 * len(headers) + 2 if headers else 2
