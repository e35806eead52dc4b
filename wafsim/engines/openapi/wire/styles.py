"""Undoes the serialization styles of parameters and form fields.

Text is split after percent-decoding, because browsers escape the very commas that delimit it.
"""

from collections.abc import Collection
from dataclasses import dataclass

from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.schemas.shapes import Shape
from wafsim.engines.openapi.wire.coercion import Untyped
from wafsim.engines.openapi.wire.errors import MalformedError
from wafsim.engines.openapi.wire.fields import Fields

_DELIMITERS = {"form": ",", "spaceDelimited": " ", "pipeDelimited": "|"}
# The first is the default.
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form",),
}
LOCATIONS = tuple(_STYLES)


@dataclass(frozen=True, slots=True)
class Style:
    """How the value called `name` is written."""

    name: str
    kind: str
    explode: bool

    @classmethod
    def read(cls, name: str, node: Node, location: str) -> "Style":
        kinds = _STYLES[location]
        kind = node["style"].text(kinds[0])
        if kind not in kinds:
            raise node["style"].error(f"in the {location}, 'style' must be {' or '.join(kinds)}")
        return cls(name, kind, node["explode"].flag(kind == "form"))

    def from_text(self, text: str, shape: Shape, trims: bool = False) -> Untyped:
        """For the path, and for headers, in which `trims` allows space around a delimiter."""
        if self.kind == "label":
            separator = "." if self.explode else ","
            return _split(_after(".", text), separator, shape, self.explode)
        if self.kind == "matrix":
            return self._from_matrix(text, shape)
        return _split(text, ",", shape, self.explode, trims)

    def from_fields(self, fields: Fields, shape: Shape, taken: Collection[str]) -> Untyped | None:
        """None if it was not sent. `taken` are the names that belong to other values."""
        if self.kind == "deepObject":
            return fields.nested(self.name)
        sent = fields.sent.get(self.name)
        if sent is None or (self.explode and self.name in shape.properties):
            return self.members_among(fields, shape, taken) or None
        if self.explode or shape.types.isdisjoint(("array", "object")):
            return sent
        pieces: list[Untyped] = [
            _split(t, _DELIMITERS[self.kind], shape) if isinstance(t, str) else [t] for t in sent
        ]
        if len(pieces) == 1:
            return pieces[0]
        if "array" not in shape.types:
            raise MalformedError("is sent more than once")
        return [item for piece in pieces for item in piece]

    def members_among(
        self, fields: Fields, shape: Shape, taken: Collection[str]
    ) -> dict[str, Untyped]:
        """An exploded object is sent as its members, without its own name."""
        if not self.explode or self.kind == "deepObject" or "object" not in shape.types:
            return {}
        is_open = bool(shape.other_properties) or not shape.properties
        return {
            name: sent
            for name, sent in fields.sent.items()
            if name in shape.properties or (is_open and name.partition("[")[0] not in taken)
        }

    def _from_matrix(self, text: str, shape: Shape) -> Untyped:
        if self.explode and "object" in shape.types:
            return _split(_after(";", text), ";", shape, True)
        pieces = [piece.partition("=") for piece in _after(";", text).split(";")]
        if any(name != self.name for name, _, _ in pieces) or (pieces[1:] and not self.explode):
            raise MalformedError("is not in the matrix style")
        if self.explode:
            return [value for _, _, value in pieces]
        return _split(pieces[0][2], ",", shape)


def _after(prefix: str, text: str) -> str:
    if not text.startswith(prefix):
        raise MalformedError(f"does not start with '{prefix}'")
    return text[1:]


def _split(
    text: str, separator: str, shape: Shape, has_equals: bool = False, trims: bool = False
) -> Untyped:
    if "array" not in shape.types and "object" not in shape.types:
        return [text]
    if shape.takes_text and shape.accepts(text):
        return [text]
    pieces = text.split(separator) if text else []
    if trims:
        pieces = [piece.strip() for piece in pieces]
    if "array" in shape.types:
        return [*pieces]
    if has_equals and all("=" in piece for piece in pieces):
        pieces = [half for piece in pieces for half in piece.split("=", 1)]
    elif has_equals or len(pieces) % 2:
        return [text]
    return {name: [value] for name, value in zip(pieces[::2], pieces[1::2], strict=True)}
