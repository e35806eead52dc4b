"""What kinds of value a schema may want. That decides how text is read, never a verdict."""

from collections.abc import Iterable, Iterator
from typing import Any

from wafsim.engines.openapi.schemas.schema import Schema

_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
_IMPLIED_BY = {
    **dict.fromkeys(("properties", "additionalProperties", "patternProperties"), "object"),
    **dict.fromkeys(("items", "prefixItems"), "array"),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), "number"),
}


def type_of(value: Any) -> str:
    return "null" if value is None else _TYPE_NAMES.get(type(value), "object")


class Shapes:
    """Makes each shape when it is first needed. `made` shows a meter that this took time."""

    def __init__(self) -> None:
        self._known: dict[tuple[Schema, ...], Shape] = {}
        self.made = 0

    def of(self, *schemas: Schema) -> "Shape":
        if schemas not in self._known:
            self.made += 1
            self._known[schemas] = Shape(schemas, self)
        return self._known[schemas]


class Shape:
    """The union of some schemas and all their alternatives. Without `types`, any will do."""

    def __init__(self, schemas: tuple[Schema, ...], shapes: Shapes) -> None:
        self._schemas = schemas
        self._shapes = shapes
        members = list(_members(schemas))
        self.types = frozenset(name for member in members for name in _types(member))
        self.takes_text = "string" in self.types or not self.types
        self.is_binary = any(member.is_binary for member in members)
        self.is_constant = any(_is_constant(member) for member in members)
        self._alternatives = [each for member in members for each in member.alternatives]
        self._items = [m.single["items"] for m in members if "items" in m.single]
        self._prefixes = [m.listed["prefixItems"] for m in members if "prefixItems" in m.listed]
        self.properties: dict[str, list[Schema]] = {}
        self.other_properties: list[Schema] = []
        for member in members:
            for name, part in member.named.get("properties", {}).items():
                self.properties.setdefault(name, []).append(part)
            self.other_properties += member.named.get("patternProperties", {}).values()
            if (others := member.single.get("additionalProperties")) and not others.refusal:
                self.other_properties.append(others)

    def accepts(self, value: Any) -> bool:
        return not self._schemas or any(schema.is_valid(value) for schema in self._schemas)

    def alternatives(self) -> Iterator["Shape"]:
        return map(self._shapes.of, self._alternatives)

    def member(self, name: str) -> "Shape":
        return self._shapes.of(*self.properties.get(name, self.other_properties))

    def item(self, index: int) -> "Shape":
        if self._prefixes and (own := [p[index] for p in self._prefixes if index < len(p)]):
            return self._shapes.of(*own)
        return self._shapes.of(*self._items)


def _members(schemas: Iterable[Schema]) -> Iterator[Schema]:
    waiting = list(schemas)
    seen = set(waiting)
    for schema in waiting:
        yield schema
        for part in schema.in_place():
            if part not in seen:
                seen.add(part)
                waiting.append(part)


def _is_constant(schema: Schema) -> bool:
    return "const" in schema.assertions or len(schema.assertions.get("enum", ())) == 1


def _types(schema: Schema) -> Iterable[str]:
    found = schema.assertions
    if "type" in found:
        return list(found["type"])
    if "enum" in found or "const" in found:
        return map(type_of, found["enum"] if "enum" in found else [found["const"]])
    keywords = (*found, *schema.single, *schema.listed, *schema.named)
    return [_IMPLIED_BY[keyword] for keyword in keywords if keyword in _IMPLIED_BY]
