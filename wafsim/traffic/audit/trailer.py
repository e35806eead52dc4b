"""Part H of a serial entry: the alerts, and what the engine says of itself."""

import re
from dataclasses import dataclass, field

from wafsim.traffic.audit.escapes import unescape_line_breaks
from wafsim.traffic.audit.messages import (
    CORAZA,
    V2,
    V3,
    Message,
    as_text,
    coraza_message,
    has_rule_tags,
    v2_message,
    v3_message,
)
from wafsim.traffic.logs.escapes import unescape

_CORAZA_START = re.compile(rb'^\[client "[^"\n]*+"\] Coraza: ', re.MULTILINE)
_NAME = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?')
_TOO_LARGE = re.compile(rb"Request body (?:[\w ()-]{0,40} )?is larger than the configured limit")


@dataclass(slots=True)
class Trailer:
    """`engine` is empty if no line tells. `fields` has the other lines, by their names."""

    engine: str = ""
    messages: list[Message] = field(default_factory=list)
    fields: dict[bytes, bytes] = field(default_factory=dict)
    refuses_size: bool = False

    @property
    def components(self) -> list[str]:
        return as_text(self.fields.get(b"Producer", b"")).removesuffix(".").split("; ")[1:]

    def names(self, name: bytes) -> list[bytes]:
        return [unescape(each) for each in _NAME.findall(self.fields.get(name, b""))]

    def add_v2(self, text: bytes) -> None:
        self.engine = V2
        if message := v2_message(text):
            self.messages.append(message)
        elif _TOO_LARGE.match(text):
            self.refuses_size = True
        else:
            self.add_other(text)

    def add_other(self, text: bytes) -> None:
        if has_rule_tags(text):
            self.messages.append(Message(self.engine, is_lost=True))

    def is_blocked(self, status: int | None, is_intercepted: bool) -> bool:
        """Whether version 2 stopped the request, even if no alert says so."""
        return is_intercepted or (self.refuses_size and status == 413)


def modsecurity_trailer(part: bytes) -> Trailer:
    trailer = Trailer()
    for line in part.split(b"\n"):
        name, _, text = line.partition(b": ")
        if name == b"Message":
            trailer.add_v2(text)
        elif name == b"ModSecurity" and (message := v3_message(text)):
            trailer.engine = V3
            trailer.messages.append(message)
        elif name != b"Apache-Error":  # Version 2 repeats each alert there.
            trailer.fields[name] = text
            trailer.add_other(line)
    if trailer.fields.get(b"Producer", b"").startswith(b"ModSecurity for "):
        trailer.engine = V2
    return trailer


def coraza_messages(part: bytes, unique_id: bytes, *, is_escaped: bool) -> list[Message]:
    """With part K, Coraza repeats an alert for each variable that matched."""
    own_tag = b'[unique_id "%s' % unique_id
    texts: dict[bytes, None] = {}
    pieces = []
    for piece in _CORAZA_START.split(part)[1:]:
        pieces.append(unescape_line_breaks(piece) if is_escaped else piece)
        # Before version 3.8, a value that an alert quotes can start a line like another alert's.
        if own_tag in piece:
            texts[b"".join(pieces).rstrip(b"\n")] = None
            pieces.clear()
    lost = [Message(CORAZA, is_lost=True)] if pieces else []
    return [*filter(None, map(coraza_message, texts)), *lost]
