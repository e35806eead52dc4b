"""Checks a body against the content types that a request or a response may have."""

from dataclasses import dataclass
from typing import Any

from wafsim.engines.openapi.checks.context import Context
from wafsim.engines.openapi.checks.visit import HeaderLines, Rejection, Visit, header_text
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.schemas.causes import Cause
from wafsim.engines.openapi.schemas.schema import Schema
from wafsim.engines.openapi.schemas.shapes import Shape
from wafsim.engines.openapi.stopwatch import Step
from wafsim.engines.openapi.wire.coercion import coerce
from wafsim.engines.openapi.wire.compression import INFLATABLE, inflate
from wafsim.engines.openapi.wire.errors import MalformedError
from wafsim.engines.openapi.wire.forms import Form
from wafsim.engines.openapi.wire.json_text import parse_json
from wafsim.engines.openapi.wire.media_types import MediaType

CHOOSING = Step("parsing", "content type")

_JSON, _FORM, _MULTIPART, _TEXT, _BINARY, _INFLATING = (
    Step("parsing", name) for name in ("JSON", "form", "multipart", "text", "binary", "inflate")
)
_FORMS = {"application/x-www-form-urlencoded": _FORM, "multipart/form-data": _MULTIPART}
_UNTYPED = "application/octet-stream"
_UNREAD = "the structure of bodies that are not JSON or forms, such as XML"
_COMPRESSED = "bodies in a Content-Encoding other than gzip and deflate"
_STRUCTURES = frozenset(("object", "array"))


@dataclass(frozen=True, slots=True)
class Media:
    media_type: MediaType
    node: Node
    schema: Schema | None
    form: Form


def content_type_of(headers: HeaderLines) -> MediaType:
    # A proxy or a second middleware may repeat the line.
    lines = dict.fromkeys(headers.get(b"content-type", ()))
    return MediaType.parse(b",".join(lines).decode("utf-8", "replace").strip() or _UNTYPED)


class Content:
    """`subject` names the body in a rejection."""

    def __init__(self, subject: str, node: Node, context: Context) -> None:
        self._subject = subject
        self._shapes = context.shapes
        self._by_name: dict[str, list[Media]] = {}
        for name, each in node.entries():
            media_type, each = MediaType.parse(name), context.references.followed(each)
            media = Media(media_type, each, context.schema_of(each), Form(each["encoding"]))
            self._by_name.setdefault(media_type.name, []).append(media)
        wanted = " or ".join(self._by_name)
        self._undeclared = Cause(node, f"is not of the content type {wanted}")
        self._untyped = Cause(node, f"has no Content-Type header, which must be {wanted}")

    @property
    def is_declared(self) -> bool:
        return bool(self._by_name)

    def choose(self, sent: MediaType) -> Media | None:
        for name in sent.ranges():
            if found := self._by_name.get(name):
                if len(found) == 1:
                    return found[0]
                return max(found, key=lambda media: media.media_type.agreement(sent))
        return None

    def likeliest_type(self) -> MediaType:
        """JSON if it is declared, and else the first."""
        declared = (found[0].media_type for found in self._by_name.values())
        return max(declared, key=lambda each: each.is_json)

    def wrong_type(self, headers: HeaderLines) -> Rejection:
        cause = self._undeclared if b"content-type" in headers else self._untyped
        return Rejection(self._subject, cause, 415)

    def check(
        self, visit: Visit, media: Media, sent: MediaType, headers: HeaderLines, body: bytes
    ) -> Rejection | None:
        if media.schema is None and not sent.is_json:
            return None
        shape = self._shapes.of(media.schema) if media.schema else self._shapes.of()
        step = _step_for(sent, shape)
        coding = (header_text(headers, b"content-encoding") or "identity").lower()
        if step is None or (coding != "identity" and coding not in INFLATABLE):
            visit.unchecked.add(_UNREAD if step is None else _COMPRESSED)
            return None
        try:
            if coding in INFLATABLE:
                visit.watch.switch(_INFLATING, len(body))
                body = inflate(body)
            visit.watch.switch(step, len(body))
            value = _read(step, media, sent, shape, body)
        except MalformedError as error:
            return Rejection.malformed(self._subject, media.node, error)
        if media.schema is None:
            return None
        return visit.validate(self._subject, media.schema, value, len(body))


def _step_for(sent: MediaType, shape: Shape) -> Step | None:
    """None for a structure that cannot be read."""
    if shape.is_binary and shape.types <= {"string"}:
        return _BINARY
    if sent.is_json:
        return _JSON
    if sent.name in _FORMS and shape.types != {"string"}:
        return _FORMS[sent.name]
    is_xml = sent.name.endswith(("/xml", "+xml"))
    if not shape.takes_text and (is_xml or shape.types & _STRUCTURES):
        return None
    return _TEXT if is_xml or sent.name.startswith("text/") else _BINARY


def _read(step: Step, media: Media, sent: MediaType, shape: Shape, body: bytes) -> Any:
    if step is _JSON:
        return parse_json(body)
    if step is _FORM:
        return media.form.read_urlencoded(body, sent, shape)
    if step is _MULTIPART:
        return media.form.read_multipart(body, sent, shape)
    # In Latin-1 each byte is a character, so that maxLength counts bytes.
    return coerce([body.decode(sent.charset if step is _TEXT else "latin-1", "replace")], shape)
