"""Checks one parameter of a request, or one header of a response."""

from collections.abc import Collection
from typing import Any

from wafsim.engines.openapi.checks.context import Context
from wafsim.engines.openapi.checks.visit import HeaderLines, Rejection, Visit, header_text
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.schemas.causes import Cause
from wafsim.engines.openapi.schemas.shapes import Shape
from wafsim.engines.openapi.stopwatch import PARAMETERS
from wafsim.engines.openapi.wire.coercion import Untyped, coerce, worst_of
from wafsim.engines.openapi.wire.errors import MalformedError
from wafsim.engines.openapi.wire.json_text import parse_json
from wafsim.engines.openapi.wire.media_types import MediaType
from wafsim.engines.openapi.wire.styles import Style
from wafsim.model.exchange import header_part

_UNRECORDED = {
    "query": "query parameters, as the URI was cut off or assumed",
    "header": "headers that were not recorded",
    "cookie": "cookies that were not recorded",
}


def part_holding(location: str, name: str) -> str:
    if location in ("path", "query"):
        return "uri"
    return header_part(b"cookie" if location == "cookie" else name.encode())


def _is_scalar(shape: Shape | None) -> bool:
    return shape is None or shape.types.isdisjoint(("array", "object"))


def _is_password(schema: Node, context: Context) -> bool:
    declared = context.references.followed(schema).value if schema.is_given else None
    return isinstance(declared, dict) and declared.get("format") == "password"


class Parameter:
    """`neighbours` are the names of the operation's other values in the same location."""

    first_step = PARAMETERS

    def __init__(
        self,
        name: str,
        location: str,
        node: Node,
        context: Context,
        neighbours: Collection[str] = (),
    ) -> None:
        self.name = f"{location}.{name}"
        self.title = f"{location} parameter {name}"
        self.node = node
        self.reads: tuple[str, ...] = (part_holding(location, name),)
        self.header_name = name.lower().encode()
        self._location = location
        self._neighbours = neighbours
        self._shapes = context.shapes
        self._is_required = node["required"].flag()
        self._allows_empty = location == "query" and node["allowEmptyValue"].flag()
        self._style = Style.read(name, node, location)
        if location == "query" and _is_password(node["schema"], context):
            context.secret_names.add(name)
        self._media_type: MediaType | None = None
        self._schema = context.schema_of(node)
        for media_type, media in node["content"].entries():
            self._media_type, self._schema = MediaType.parse(media_type), context.schema_of(media)
            break

    def run(self, visit: Visit) -> Rejection | None:
        if self._location != "path" and visit.mark(self.reads[0]) != "recorded":
            visit.unchecked.add(_UNRECORDED[self._location])
            return None
        return self.check(visit, visit.headers)

    def check(self, visit: Visit, headers: HeaderLines) -> Rejection | None:
        try:
            raw = self._find(visit, headers)
            if raw is None:
                if not self._is_required:
                    return None
                return Rejection(self.name, Cause(self.node.at("required"), "is required"))
            if self._allows_empty and raw in ([""], []):
                return None
            value = self._typed(raw)
        except MalformedError as error:
            return Rejection.malformed(self.name, self.node, error)
        return visit.validate(self.name, self._schema, value, 0) if self._schema else None

    def _find(self, visit: Visit, headers: HeaderLines) -> Untyped | None:
        style, location = self._style, self._location
        is_styled = self._schema is not None and self._media_type is None
        shape = self._shapes.of(self._schema) if self._schema and is_styled else None
        if location in ("query", "cookie"):
            fields = visit.query if location == "query" else visit.cookies
            if shape is None:
                return fields.sent.get(style.name)
            return style.from_fields(fields, shape, self._neighbours)
        is_header = location == "header"
        if is_header and len(lines := headers.get(self.header_name, ())) > 1 and _is_scalar(shape):
            return [line.decode("utf-8", "replace").strip() for line in lines]
        text = header_text(headers, self.header_name) if is_header else visit.path[style.name]
        if text is None:
            return None
        return [text] if shape is None else style.from_text(text, shape, is_header)

    def _typed(self, raw: Untyped) -> Any:
        shape = self._shapes.of(self._schema) if self._schema else self._shapes.of()
        if self._media_type is None or not self._media_type.is_json:
            return coerce(raw, shape)
        return worst_of([parse_json(str(text).encode()) for text in raw], shape)
