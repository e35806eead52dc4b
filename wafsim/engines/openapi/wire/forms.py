"""Reads a URL-encoded or multipart form as the object that its schema describes."""

from typing import Any

from wafsim.engines.openapi.document.nodes import Node, pointer_step
from wafsim.engines.openapi.schemas.shapes import Shape
from wafsim.engines.openapi.wire.coercion import Typed, Untyped, coerce, embedded_json
from wafsim.engines.openapi.wire.errors import MalformedError
from wafsim.engines.openapi.wire.fields import Fields, urlencoded_fields
from wafsim.engines.openapi.wire.json_text import parse_json
from wafsim.engines.openapi.wire.media_types import MediaType
from wafsim.engines.openapi.wire.multipart import Part, parts_of
from wafsim.engines.openapi.wire.styles import Style

_PLAIN_TEXT = MediaType("text/plain", {})


class Form:
    """`encoding` is the map of Encoding Objects."""

    def __init__(self, encoding: Node) -> None:
        self._styles: dict[str, Style] = {}
        self._types: dict[str, list[MediaType]] = {}
        for name, node in encoding.entries():
            if node["style"].is_given or node["explode"].is_given:
                self._styles[name] = Style.read(name, node, "query")
            elif listed := node["contentType"].text(""):
                self._types[name] = [MediaType.parse(each) for each in listed.split(",")]

    def read_urlencoded(self, body: bytes, media_type: MediaType, shape: Shape) -> Any:
        fields = urlencoded_fields(body, media_type.charset)
        for name, types in self._types.items():
            if types[0].is_json and name in fields.sent:
                fields.sent[name] = [_json(name, str(each).encode()) for each in fields.sent[name]]
        return self._object(fields, shape)

    def read_multipart(self, body: bytes, media_type: MediaType, shape: Shape) -> Any:
        parts = parts_of(body, media_type)
        return self._object(Fields((p.name, self._content(p, shape)) for p in parts), shape)

    def _content(self, part: Part, form: Shape) -> str | Typed:
        shape = form.member(part.name)
        if "array" in shape.types:
            shape = shape.item(0)
        declared = self._types.get(part.name)
        names = {each.name for each in declared or ()}
        if names and part.media_type and names.isdisjoint(part.media_type.ranges()):
            reason = f"is not of the content type {' or '.join(sorted(names))}"
            raise MalformedError(reason, pointer_step(part.name))
        media_type = part.media_type or (declared[0] if declared else _PLAIN_TEXT)
        if shape.is_binary or (part.is_file and shape.takes_text):
            # One character a byte, so that maxLength counts bytes.
            return Typed(part.content.decode("latin-1"))
        if media_type.is_json and shape.types != {"string"}:
            return _json(part.name, part.content)
        return part.content.decode(media_type.charset, "replace")

    def _object(self, fields: Fields, shape: Shape) -> Any:
        members: dict[str, Untyped] = dict(fields.sent)
        for start, names in fields.bracketed.items():
            # A schema may also declare a name as it is sent, such as `topics[]`.
            if start in shape.properties and shape.properties.keys().isdisjoint(names):
                for name in names:
                    del members[name]
                members[start] = _nested(fields, start)
        for name, sent in fields.sent.items():
            if members.get(name) is sent:
                style, member = self._styles.get(name), shape.member(name)
                found = style.from_fields(fields, member, ()) if style else None
                members[name] = embedded_json(sent, member) if found is None else found
        for name, style in self._styles.items():
            if name not in members:
                gathered = style.members_among(fields, shape.member(name), shape.properties)
                for each in gathered.keys() - shape.properties.keys():
                    members.pop(each, None)
                members |= {name: gathered} if gathered else {}
        return coerce(members, shape)


def _nested(fields: Fields, name: str) -> Untyped:
    try:
        return fields.nested(name) or {}
    except MalformedError as error:
        error.pointer = pointer_step(name)
        raise


def _json(name: str, content: bytes) -> Typed:
    try:
        return Typed(parse_json(content))
    except MalformedError as error:
        error.pointer = pointer_step(name)
        raise
