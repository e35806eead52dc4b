"""Reads the keywords of a Schema Object that hold no subschema."""

import math
from collections.abc import Callable
from typing import Any

from wafsim.engines.openapi.document.doubts import Doubts
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.schemas.library import KNOWN_FORMATS
from wafsim.engines.openapi.schemas.patterns import usable_pattern
from wafsim.engines.openapi.schemas.schema import Schema

_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_INTEGER_BITS = {"int32": 31, "int64": 63}
_LARGEST_COUNT = 2**63 - 1
_EXCLUSIVE = {"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value == int(value)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(type(name) in (str, int) for name in value)


_COUNTS = [m + of for m in ("min", "max") for of in ("Length", "Items", "Properties", "Contains")]
_FORMS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **dict.fromkeys(_COUNTS, ("a whole number", _is_count)),
    **dict.fromkeys((*_EXCLUSIVE, *_EXCLUSIVE.values()), ("a number", _is_number)),
    "multipleOf": ("a number above 0", lambda value: _is_number(value) and value > 0),
    "uniqueItems": ("true or false", lambda value: isinstance(value, bool)),
    "enum": ("a list", lambda value: isinstance(value, list)),
    "const": ("a value", lambda value: True),
    "pattern": ("text", lambda value: isinstance(value, str)),
    "format": ("text", lambda value: isinstance(value, str)),
    "required": ("a list of names", _is_names),
    "dependentRequired": (
        "a mapping to lists of names",
        lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
    ),
}


def read_assertions(schema: Schema, doubts: Doubts) -> None:
    node, found = schema.node, schema.assertions
    for keyword, value in node.value.items():
        if keyword not in _FORMS or (keyword in _EXCLUSIVE and isinstance(value, bool)):
            continue
        wanted, is_in_form = _FORMS[keyword]
        if is_in_form(value):
            found[keyword] = _plain(keyword, value)
        else:
            doubts.add(node[keyword].position, f"'{keyword}' is not {wanted}, so it is not checked")
    for exclusive, bound in _EXCLUSIVE.items():
        if node.value.get(exclusive) is True and bound in found:
            found[exclusive], schema.written_as[exclusive] = found.pop(bound), bound
    if "type" in node.value:
        _read_type(schema)
    if "format" in found:
        _read_format(schema, found.pop("format"))
    if "pattern" in found and (
        usable := read_pattern(found.pop("pattern"), node["pattern"], doubts)
    ):
        found["pattern"] = usable


def read_pattern(pattern: str, node: Node, doubts: Doubts) -> str | None:
    if (usable := usable_pattern(pattern)) is None:
        cause = f"jsonschema-rs cannot compile the pattern {pattern[:80]}, so it is NOT CHECKED"
        doubts.add(node.position, cause)
    return usable


def _plain(keyword: str, value: Any) -> Any:
    if keyword == "required":
        return list(dict.fromkeys(map(str, value)))
    if keyword == "dependentRequired":
        return {name: _plain("required", names) for name, names in value.items()}
    return min(int(value), _LARGEST_COUNT) if keyword in _COUNTS else value


def _read_type(schema: Schema) -> None:
    node = schema.node["type"]
    written = node.value if isinstance(node.value, list) else [node.value]
    # Without quotes, YAML's null is no text. Swagger 2's `file` lives on in converted documents.
    names = ["null" if name is None else "string" if name == "file" else name for name in written]
    if not names or not all(name in _TYPES for name in names):
        raise node.error(f"'type' must be {', '.join(_TYPES[:-1])} or {_TYPES[-1]}")
    schema.assertions["type"] = list(dict.fromkeys(names))
    schema.is_binary = "file" in written


def _read_format(schema: Schema, name: str) -> None:
    found = schema.assertions
    schema.is_binary |= name == "binary"
    if name in KNOWN_FORMATS:
        found["format"] = name
    elif bits := _INTEGER_BITS.get(name):
        # As bounds, these need no call back into Python.
        if found.get("minimum", -math.inf) < -(2**bits):
            found["minimum"], schema.written_as["minimum"] = -(2**bits), "format"
        if found.get("maximum", math.inf) >= 2**bits:
            found["maximum"], schema.written_as["maximum"] = 2**bits - 1, "format"
