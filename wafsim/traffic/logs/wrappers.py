"""Takes off what syslog, container runtimes and log shippers put around a program's lines.

Wrappers may be nested. A line without one passes unchanged.
"""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from wafsim.model.errors import Position, WafsimError
from wafsim.traffic.content import Content, Lines, numbered_lines, trimmed
from wafsim.traffic.limits import MAX_JSON_RECORD_BYTES, MIB
from wafsim.traffic.logs import limits
from wafsim.traffic.loose_json import as_bytes, load_line
from wafsim.traffic.reading import Reading

_CLOCK = rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_ZONE = rb"(?:Z|[+-]\d\d:?\d\d)"
_ISO = _CLOCK + rb"(?:\.\d++)?" + _ZONE
_BSD = rb"[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d++)?"
# Over TCP, a length may come first.
_PRIORITY = rb"(?:\d++ )?<\d{1,3}>"
_TAG = rb"[\w./@()-]++(?:\[[\w.-]++\])?:"
_STRUCTURED_DATA = rb'(?:-|(?:\[[^\s\]]++(?: [^\s=\]]++="(?:[^"\\]++|\\.)*+")*+\])++)'
_COLOUR = rb"(?:\x1b\[[\d;]*+m)?"
_CRI = _ISO + rb" (?P<stream>stdout|stderr) (?P<piece>[PF])"
_PREFIXES = (
    _CRI,
    _CLOCK + rb"\.\d{9}" + _ZONE,  # `docker logs -t`
    _PRIORITY + rb"1 (?:\S++ ){5}" + _STRUCTURED_DATA,  # RFC 5424
    rb"(?:%s)?%s (?:\S++ )??%s" % (_PRIORITY, _BSD, _TAG),  # RFC 3164, journalctl
    rb"(?:%s)?%s \S++ %s" % (_PRIORITY, _ISO, _TAG),  # rsyslog's files
    # CloudWatch's exports and `podman logs -t`; but a Classic Load Balancer logs its own time.
    _ISO + rb"(?! \S++ \S++ \S++ -?[\d.]++ -?[\d.]++ -?[\d.]++ )",
    _COLOUR + rb"[\w.@-]++ ++\|" + _COLOUR,  # Docker Compose and Swarm
    rb"\[pod/[^\s\]]++\]",  # `kubectl logs --prefix`
)
# The first test only saves time: most lines start with an IPv4 address and a dash.
_PREFIX = re.compile(
    rb"(?![\d.]++ -)(?:(?:%s)(?: (?:\xef\xbb\xbf)?|\Z)|<\d{1,3}>)" % b"|".join(_PREFIXES)
)
_CRI_LINE = re.compile(_CRI)
_REPEATED = re.compile(rb"message repeated (\d{1,9}) times: \[ ?(.*)\]", re.DOTALL)

_PAYLOAD_KEYS = ("log", "message", "MESSAGE", "textPayload", "line")
_PAYLOAD = re.compile(rb'"(?:%s)" ?: ?(?:"|\[ ?\d)' % "|".join(_PAYLOAD_KEYS).encode())
# With one of these, an object is a record that happens to have a message.
_RECORD_KEY = re.compile(r"(?:.*[._])?(?:method|request|uri)|transaction|@fields|\w*RequestMethod")
_DOCKER_KEYS = frozenset(["log", "stream", "time", "attrs"])
_BRACE = ord("{")
_SAMPLE_LINES = 1000

_samples: WeakKeyDictionary[Content, list[bytes]] = WeakKeyDictionary()


class _Inner(NamedTuple):
    """What one wrapper held. A piece that `continues` is joined to the next of its `stream`."""

    text: bytes
    stream: bytes | None = None
    continues: bool = False


def unwrapped_sample(content: Content) -> list[bytes]:
    """Like `Content.sample`."""
    if content not in _samples:
        lines = ((Position(""), line) for line in content.sample)
        unwrapped = Unwrapper(content, MAX_JSON_RECORD_BYTES).run(lines, Reading(""))
        _samples[content] = [line for _, line in islice(unwrapped, _SAMPLE_LINES)]
    return _samples[content]


def unwrapped_lines(content: Content, reading: Reading, limit: int) -> Lines:
    """Like `Content.lines`. A line that was split has the position of its first piece."""
    return Unwrapper(content, limit).lines(content.blocks(limit), reading)


def _trimmed_but_pieces(lines: Lines) -> Lines:
    """A piece of a split line can end in a space."""
    for position, line in lines:
        if line := line.removesuffix(b"\r") if _CRI_LINE.match(line) else trimmed(line):
            yield position, line


class Unwrapper:
    """`unfinished` has the pieces of lines whose ends are still to come."""

    def __init__(self, content: Content, limit: int) -> None:
        self._newline, self._limit = content.newline, limit
        self._is_cri = content.newline == b"\n" and any(map(_CRI_LINE.match, content.sample))
        # Docker ends a whole line with its newline, which a shipper may have taken off.
        self._keeps_newlines = b'\\n"' in content.head
        self.unfinished: dict[tuple[int, bytes], tuple[Position, bytearray]] = {}

    def lines(
        self, blocks: Iterable[bytes], reading: Reading, before: int = 0, is_last: bool = True
    ) -> Lines:
        trim = not self._is_cri
        lines = numbered_lines(blocks, self._newline, self._limit, reading, before, trim=trim)
        return self.run(lines if trim else _trimmed_but_pieces(lines), reading, is_last)

    def run(self, lines: Lines, reading: Reading, is_last: bool = True) -> Lines:
        wrapped = _PREFIX.match
        for numbered in lines:
            line = numbered[1]
            if wrapped(line) or (line[0] == _BRACE and _PAYLOAD.search(line)):
                yield from self._unwrap(*numbered, 0, reading)
            else:
                yield numbered
        while is_last and self.unfinished:
            depth, stream = min(self.unfinished)
            position, _ = self.unfinished[depth, stream]
            yield from self._inside(position, _Inner(b"", stream), depth, reading)

    def _unwrap(self, position: Position, line: bytes, depth: int, reading: Reading) -> Lines:
        inner = self._open(line) if depth < limits.MAX_WRAPPERS else None
        if inner is not None:
            yield from self._inside(position, inner, depth, reading)
        elif line := trimmed(line):
            repeated = _REPEATED.fullmatch(line) if depth else None  # By rsyslog.
            if repeated and int(repeated[1]) <= limits.MAX_REPEATS:
                yield from [(position, repeated[2])] * int(repeated[1])
            else:
                yield position, line

    def _inside(self, position: Position, inner: _Inner, depth: int, reading: Reading) -> Lines:
        text = inner.text
        if inner.stream and (inner.continues or (depth, inner.stream) in self.unfinished):
            key = depth, inner.stream
            position, pieces = self.unfinished.setdefault(key, (position, bytearray()))
            if len(pieces) <= self._limit:
                pieces += text
            if inner.continues:
                return
            del self.unfinished[key]
            if len(pieces) > self._limit:
                reading.skip(f"the line is longer than {self._limit // MIB} MiB", position)
                return
            text = bytes(pieces)
        for line in text.split(b"\n"):
            if line:
                yield from self._unwrap(position, line.lstrip(b" "), depth + 1, reading)

    def _open(self, line: bytes) -> _Inner | None:
        if prefix := _PREFIX.match(line):
            return _Inner(line[prefix.end() :], prefix["stream"], prefix["piece"] == b"P")
        if not line.startswith(b"{") or not _PAYLOAD.search(line):
            return None
        try:
            envelope = load_line(line)
        except WafsimError:
            return None
        payloads = (_payload(envelope.get(key)) for key in _PAYLOAD_KEYS)
        text = next((payload for payload in payloads if payload is not None), None)
        if text is None or any(map(_RECORD_KEY.fullmatch, envelope)):
            return None
        if "CONTAINER_ID" in envelope:  # Docker's journald driver.
            is_last = envelope.get("CONTAINER_PARTIAL_LAST") == "true"
            is_piece = envelope.get("CONTAINER_PARTIAL_MESSAGE") == "true"
            return _Inner(text, b"journal", is_piece and not is_last)
        if self._keeps_newlines and "stream" in envelope and _DOCKER_KEYS.issuperset(envelope):
            stream = b"stderr" if envelope["stream"] == "stderr" else b"stdout"
            return _Inner(text, stream, not text.endswith(b"\n"))
        return _Inner(text)


def _payload(value: Any) -> bytes | None:
    if isinstance(value, str):
        return as_bytes(value)
    # journalctl gives text that is not printable UTF-8 as an array of bytes.
    if isinstance(value, list) and all(type(byte) is int and 0 <= byte < 256 for byte in value):
        return bytes(value)
    return None
