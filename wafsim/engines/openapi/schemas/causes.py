"""Finds the place at which a value fails its schema, by following the failure down.

The errors of jsonschema-rs hold those of every alternative, which takes exponential time where
`anyOf`s nest, and their messages quote the value.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from wafsim.engines.openapi.document.nodes import Node, pointer_step
from wafsim.engines.openapi.schemas.library import failed_assertion, pattern_schema
from wafsim.engines.openapi.schemas.schema import Schema
from wafsim.engines.openapi.schemas.shapes import Shape, Shapes, type_of
from wafsim.model.outcome import REGEX_LIMIT

_LONGEST_QUOTE = 120
_REASONS = {
    "enum": "is none of {}",
    "const": "is not {}",
    "format": "is not in the format {}",
    "pattern": "does not match the pattern {}",
    "minimum": "is less than {}",
    "maximum": "is greater than {}",
    "exclusiveMinimum": "is not greater than {}",
    "exclusiveMaximum": "is not less than {}",
    "multipleOf": "is no multiple of {}",
    "minLength": "is shorter than {}",
    "maxLength": "is longer than {}",
    "minItems": "has fewer items than {}",
    "maxItems": "has more items than {}",
    "minProperties": "has fewer properties than {}",
    "maxProperties": "has more properties than {}",
    "uniqueItems": "has the same item twice",
}
_LAST_RESORTS = {
    "contains": "has too few or too many items of the kind that it must contain",
    "unevaluatedProperties": "has a property that is not allowed",
    "unevaluatedItems": "has an item that is not allowed",
}


@dataclass(frozen=True, slots=True)
class Cause:
    """`pointer` leads into the value and `node` into the document. `reason` quotes no traffic.

    `limit` names the limit that kept the check from an answer.
    """

    node: Node
    reason: str
    pointer: str = ""
    value: Any = None
    limit: str | None = None


class _Step(NamedTuple):
    schema: Schema
    value: Any
    pointer: str


def find_cause(schema: Schema, value: Any, shapes: Shapes) -> Cause:
    """For a value that the schema does not accept."""
    waiting: list[Iterator[_Step | Cause]] = [iter([_Step(schema, value, "")])]
    seen = set()
    while waiting:
        if (found := next(waiting[-1], None)) is None:
            waiting.pop()
        elif isinstance(found, Cause):
            return found
        elif (found.schema, found.pointer) not in seen:
            seen.add((found.schema, found.pointer))
            waiting.append(_leads(found, shapes))
    return Cause(schema.node, "does not fit the schema", "", value)


def _leads(step: _Step, shapes: Shapes) -> Iterator[_Step | Cause]:
    """The best first. One may lead back, as from a child to a parent that lists its children."""
    if cause := _own_cause(step):
        yield cause
    for part, value, key in _parts(step.schema, step.value):
        if not part.is_valid(value):
            yield _Step(part, value, step.pointer + ("" if key is None else pointer_step(key)))
    for find in (_among_alternatives, _last_resort):
        if lead := find(step, shapes):
            yield lead


def _own_cause(step: _Step) -> Cause | None:
    schema, value, pointer = step
    if schema.refusal:
        return Cause(schema.node, schema.refusal, pointer, value)
    if failure := failed_assertion(schema, value):
        keyword = failure.keyword
        node = schema.node.at(schema.written_as.get(keyword, keyword))
        if failure.missing is not None:
            return Cause(node, "is required", pointer + pointer_step(failure.missing))
        if failure.gave_up:
            return Cause(node, "makes the pattern backtrack too much", pointer, value, REGEX_LIMIT)
        return Cause(node, _reason(keyword, schema.assertions[keyword]), pointer, value)
    if "not" in schema.single and schema.single["not"].is_valid(value):
        return Cause(schema.node.at("not"), "is what 'not' forbids", pointer, value)
    if "propertyNames" in schema.single and isinstance(value, dict):
        names = schema.single["propertyNames"]
        if (name := next((n for n in value if not names.is_valid(n)), None)) is not None:
            return Cause(names.node, "has a name that is not allowed", pointer + pointer_step(name))
    return None


def _reason(keyword: str, wanted: Any) -> str:
    if keyword == "type":
        return f"is not of type {' or '.join(wanted)}"
    quote = wanted if keyword in ("pattern", "format") else json.dumps(wanted, ensure_ascii=False)
    if len(quote) > _LONGEST_QUOTE:
        quote = quote[:_LONGEST_QUOTE] + "..."
    return _REASONS.get(keyword, f"fails '{keyword}'").format(quote)


def _parts(schema: Schema, value: Any) -> Iterator[tuple[Schema, Any, str | int | None]]:
    """The subschemas that must all hold, each with its part of the value and that part's key."""
    whole = list(schema.listed.get("allOf", ()))
    if condition := schema.single.get("if"):
        whole += filter(None, [schema.single.get("then" if condition.is_valid(value) else "else")])
    if isinstance(value, dict):
        whole += (s for n, s in schema.named.get("dependentSchemas", {}).items() if n in value)
        for name, member in value.items():
            for part in _schemas_of_property(schema, name):
                yield part, member, name
    elif isinstance(value, list):
        prefix, rest = schema.listed.get("prefixItems", []), schema.single.get("items")
        for index, item in enumerate(value):
            if held_to := prefix[index] if index < len(prefix) else rest:
                yield held_to, item, index
    yield from ((part, value, None) for part in whole)


def _schemas_of_property(schema: Schema, name: str) -> list[Schema]:
    parts = [
        part
        for pattern, part in schema.named.get("patternProperties", {}).items()
        if (matcher := pattern_schema(pattern)) and matcher.is_valid(name)
    ]
    if own := schema.named.get("properties", {}).get(name):
        parts.append(own)
    return parts or list(filter(None, [schema.single.get("additionalProperties")]))


def _among_alternatives(step: _Step, shapes: Shapes) -> _Step | Cause | None:
    schema, value, pointer = step
    for keyword in filter(schema.listed.__contains__, ("anyOf", "oneOf")):
        alternatives, node = schema.listed[keyword], schema.node.at(keyword)
        fitting = sum(each.is_valid(value) for each in alternatives)
        if fitting > 1 and keyword == "oneOf":
            return Cause(node, "fits more than one of the alternatives", pointer, value)
        if not fitting:
            likeness = [_likeness(shapes.of(each), value) for each in alternatives]
            if likeness.count(max(likeness)) > 1:
                return Cause(node, _no_alternative(shapes.of(schema), value), pointer, value)
            return _Step(alternatives[likeness.index(max(likeness))], value, pointer)
    return None


def _likeness(shape: Shape, value: Any) -> tuple[bool, bool, int]:
    """How much it looks as if the value was meant to have this shape."""
    members = value.items() if isinstance(value, dict) else ()
    known = [(shape.member(name), member) for name, member in members if name in shape.properties]
    failing = [wanted for wanted, member in known if not wanted.accepts(member)]
    # Without a discriminator, a property with one allowed value tells the alternatives apart.
    has_its_tags = not any(wanted.is_constant for wanted in failing)
    return _has_type(shape, value), has_its_tags, 2 * len(known) - len(failing)


def _has_type(shape: Shape, value: Any) -> bool:
    kind = type_of(value)
    return not shape.types or kind in shape.types or (kind == "integer" and "number" in shape.types)


def _no_alternative(shape: Shape, value: Any) -> str:
    if _has_type(shape, value):
        return "fits none of the alternatives"
    return _reason("type", sorted(shape.types))


def _last_resort(step: _Step, shapes: Shapes) -> _Step | Cause | None:
    schema, value, pointer = step
    if "unevaluatedProperties" in schema.single and isinstance(value, dict):
        rest, known = schema.single["unevaluatedProperties"], shapes.of(schema)
        for name in () if known.other_properties else value:
            if name not in known.properties and not rest.is_valid(value[name]):
                return _Step(rest, value[name], pointer + pointer_step(name))
    for keyword in filter(schema.single.__contains__, _LAST_RESORTS):
        return Cause(schema.node.at(keyword), _LAST_RESORTS[keyword], pointer, value)
    return None
