"""Gives the text of a parameter or form field the types that its schema asks for.

Text that is of no such type stays text, so that the schema is what rejects it.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from wafsim.engines.openapi.schemas.shapes import Shape
from wafsim.engines.openapi.wire.errors import MalformedError
from wafsim.engines.openapi.wire.json_text import parse_json

_INTEGER = re.compile(r"[-+]?[0-9]{1,400}")
_NUMBER = re.compile(r"[-+]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_INDEX = re.compile(r"[0-9]{1,9}")
_BOOLEANS = {"true": True, "false": False}
_SCALARS = frozenset(("string", "integer", "number", "boolean"))


@dataclass(frozen=True, slots=True)
class Typed:
    """A value that came with its type, such as a JSON part of a multipart body."""

    value: Any


# All that was sent under one name, or the members of an object or array by their keys.
Sent: TypeAlias = list[str | Typed]
Untyped: TypeAlias = Sent | dict[str, "Untyped"]


def coerce(raw: Untyped, shape: Shape, tries_alternatives: bool = True) -> Any:
    if isinstance(raw, list):
        if "array" not in shape.types:
            return worst_of([_scalar(each, shape) for each in raw], shape)
        if len(raw) == 1 and not _is_item(only := _scalar(raw[0], shape), shape):
            return only
    value = _container(raw, shape, tries_alternatives)
    if tries_alternatives and (alternatives := list(shape.alternatives())):
        # They may disagree on a member's type. Trying them at every level would be exponential.
        if shape.accepts(value):
            return value
        readings = (_container(raw, each, False) for each in alternatives)
        return next(filter(shape.accepts, readings), value)
    return value


def _is_item(value: Any, shape: Shape) -> bool:
    """Whether the only value for a schema that allows an array is one item, and not the whole."""
    if isinstance(value, list):
        return "array" in shape.item(0).types and not shape.accepts(value)
    return _SCALARS.isdisjoint(shape.types) or not shape.accepts(value)


def _container(raw: Untyped, shape: Shape, tries: bool) -> Any:
    if isinstance(raw, list):
        return [_scalar(each, shape.item(index)) for index, each in enumerate(raw)]
    if "array" in shape.types and all(map(_INDEX.fullmatch, raw)):
        keys = sorted(raw, key=int)
        return [coerce(raw[key], shape.item(index), tries) for index, key in enumerate(keys)]
    return {name: coerce(each, shape.member(name), tries) for name, each in raw.items()}


def worst_of(values: list[Any], shape: Shape) -> Any:
    """Servers differ on which of a repeated value they take, so each must be valid."""
    for value in values[1:]:
        if not shape.accepts(value):
            return value
    return values[0] if values else ""


def _scalar(text: str | Typed, shape: Shape) -> Any:
    if isinstance(text, Typed):
        return text.value
    value = _converted(text, shape.types)
    return value if value is text or not shape.takes_text or shape.accepts(value) else text


def _converted(text: str, types: frozenset[str]) -> Any:
    if ("integer" in types or "number" in types) and _INTEGER.fullmatch(text):
        return int(text)
    if "number" in types and _NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    if "boolean" in types and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if "null" in types and "string" not in types and not text:
        return None
    return text


def embedded_json(sent: Sent, shape: Shape) -> Sent:
    """Unless its encoding says otherwise, an object in a form is written as JSON."""
    if "object" not in (shape.item(0) if "array" in shape.types else shape).types:
        return sent
    return [_as_json(each, shape) if isinstance(each, str) else each for each in sent]


def _as_json(text: str, shape: Shape) -> str | Typed:
    if text.lstrip().startswith(("{", "[")):
        with suppress(MalformedError):
            value = parse_json(text.encode())
            if not shape.takes_text or shape.accepts(value):
                return Typed(value)
    return text
