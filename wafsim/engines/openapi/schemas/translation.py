"""Turns Schema Objects into schemas, for one version of OpenAPI and one direction of travel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wafsim.engines.openapi.document.doubts import Doubts
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.document.references import References
from wafsim.engines.openapi.document.sources import Source
from wafsim.engines.openapi.limits import MAX_REFERENCE_HOPS
from wafsim.engines.openapi.schemas.assertions import read_assertions, read_pattern
from wafsim.engines.openapi.schemas.discriminator import discriminate
from wafsim.engines.openapi.schemas.schema import Schema

_SINGLE = (
    *("items", "contains", "unevaluatedItems", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
)
_LISTED = ("allOf", "anyOf", "oneOf", "prefixItems")
_NAMED = ("properties", "patternProperties", "dependentSchemas")
_ANNOTATIONS = frozenset(
    ("$ref", "$comment", "description", "summary", "title", "example", "examples", "deprecated")
)
_REQUIRING = frozenset(("required", "allOf", "$ref"))
_OLD_KEYWORDS = ("additionalItems", "dependencies", "$recursiveRef")
_REFUSALS = {
    "readOnly": "is read-only, so a request may not send it",
    "writeOnly": "is write-only, so a response may not hold it",
}


@dataclass(frozen=True, slots=True)
class Dialect:
    """`withheld` marks the properties that do not travel in this direction."""

    is_3_0: bool
    withheld: Literal["readOnly", "writeOnly"]


class Translator:
    """A schema is empty until `finish`, so that no chain of references deepens the stack."""

    def __init__(self, dialect: Dialect, references: References, doubts: Doubts) -> None:
        self._dialect = dialect
        self._references = references
        self._doubts = doubts
        self._shared: dict[tuple[Source, str, frozenset[str]], Schema] = {}
        self._unfilled: list[tuple[Schema, frozenset[str]]] = []

    def shared(self, node: Node, excused: frozenset[str] = frozenset()) -> Schema:
        """The schema that an operation names, or a `$ref` does."""
        node = self._past_references(node)
        if excused:
            # Only a schema that would require them needs a copy of its own.
            lists = (part.value.get("required") for part in self._with_all_of(node))
            excused &= {str(name) for each in lists if isinstance(each, list) for name in each}
        key = *node.place, excused
        if key not in self._shared:
            self._shared[key] = Schema(node)
            self._unfilled.append((self._shared[key], excused))
        return self._shared[key]

    def finish(self) -> list[Schema]:
        while self._unfilled:
            self._fill(*self._unfilled.pop())
        return list(self._shared.values())

    def _is_only_reference(self, node: Node) -> bool:
        if not isinstance(node.value, dict) or "$ref" not in node.value:
            return False
        if self._dialect.is_3_0 and node.value.get("nullable"):
            cause = "OpenAPI 3.0 ignores 'nullable' beside $ref; put the $ref in an allOf"
            self._doubts.add(node["nullable"].position, cause)
        return self._dialect.is_3_0 or _ANNOTATIONS.issuperset(node.value)

    def _past_references(self, node: Node) -> Node:
        if self._is_only_reference(node):
            self._references.followed(node)  # Refuses a loop.
        while self._is_only_reference(node):
            node = self._references.target(node["$ref"])
        return node

    def _part(self, node: Node, excused: frozenset[str] = frozenset()) -> Schema:
        if self._is_only_reference(node):
            return self.shared(node, excused)
        return self._fill(Schema(node), excused)

    def _fill(self, schema: Schema, excused: frozenset[str]) -> Schema:
        """`excused` are the properties that an enclosing `allOf` withholds."""
        node, written = schema.node, schema.node.value
        if written is False:
            schema.refusal = "is not allowed"
        if written is None or isinstance(written, bool):
            return schema
        if not isinstance(written, dict):
            raise node.error(f"the schema under '{node.key}' must be a mapping")
        read_assertions(schema, self._doubts)
        if not _REQUIRING.isdisjoint(written):
            excused = excused.union(self._withheld_properties(node))
        if excused and "required" in schema.assertions:
            required = schema.assertions["required"]
            schema.assertions["required"] = [name for name in required if name not in excused]
        self._read_subschemas(schema, excused)
        for keyword in filter(written.__contains__, _OLD_KEYWORDS):
            cause = f"'{keyword}' is not part of OpenAPI's schemas, so it is not checked"
            self._doubts.add(node[keyword].position, cause)
        if isinstance(written.get("discriminator"), dict) and schema.alternatives:
            discriminate(schema, self._references, self._doubts, self.shared)
        if written.get("nullable") is True:
            self._read_nullable(schema)
        return schema

    def _read_subschemas(self, schema: Schema, excused: frozenset[str]) -> None:
        node = schema.node
        for keyword, value in node.value.items():
            if keyword in _SINGLE:
                if isinstance(value, list) and keyword == "items":
                    cause = "a list under 'items' is not checked; OpenAPI 3.1 has 'prefixItems'"
                    self._doubts.add(node[keyword].position, cause)
                else:
                    schema.single[keyword] = self._part(node[keyword])
            elif keyword in _LISTED and value:
                passed_on = frozenset() if keyword == "prefixItems" else excused
                schema.listed[keyword] = [
                    self._part(e, passed_on) for e in node[keyword].elements()
                ]
            elif keyword in _NAMED:
                read = self._property if keyword == "properties" else self._part
                schema.named[keyword] = {name: read(each) for name, each in node[keyword].entries()}
        for keyword in filter(node.value.__contains__, ("$ref", "$dynamicRef")):
            target = self.shared(self._references.target(node[keyword]), excused)
            schema.listed.setdefault("allOf", []).append(target)
        if "$dynamicRef" in node.value:
            self._doubts.add(node["$dynamicRef"].position, "$dynamicRef is followed as a $ref is")
        if "patternProperties" in schema.named:
            self._read_name_patterns(schema)

    def _read_name_patterns(self, schema: Schema) -> None:
        written, schema.named["patternProperties"] = schema.named["patternProperties"], {}
        for pattern, part in written.items():
            usable = read_pattern(pattern, schema.node["patternProperties"][pattern], self._doubts)
            if usable is None:
                # Any other name may be one that the pattern allows.
                schema.single["additionalProperties"] = Schema(schema.node)
            else:
                schema.named["patternProperties"][usable] = part

    def _property(self, node: Node) -> Schema:
        if self._dialect.is_3_0 and self._is_withheld(node):
            return Schema(node, refusal=_REFUSALS[self._dialect.withheld])
        return self._part(node)

    def _is_withheld(self, node: Node) -> bool:
        keyword = self._dialect.withheld
        # The node's own word counts even beside a $ref in 3.0, as it does for openapi-core.
        written = [node, *self._with_all_of(node)] if isinstance(node.value, dict) else []
        return any(each.value.get(keyword) is True for each in written)

    def _withheld_properties(self, node: Node) -> Iterator[str]:
        for part in self._with_all_of(node):
            yield from (n for n, each in part["properties"].entries() if self._is_withheld(each))

    def _with_all_of(self, node: Node) -> Iterator[Node]:
        """The Schema Objects that all hold for a value."""
        level, seen = [node], set()
        for _ in range(MAX_REFERENCE_HOPS):
            deeper = []
            for each in map(self._past_references, level):
                if isinstance(each.value, dict) and each.place not in seen:
                    seen.add(each.place)
                    yield each
                    if "allOf" in each.value:
                        deeper += each["allOf"].elements()
                    if "$ref" in each.value:
                        deeper.append(self._references.target(each["$ref"]))
            if not (level := deeper):
                return
        raise node.error(f"this schema extends others more than {MAX_REFERENCE_HOPS} deep")

    def _read_nullable(self, schema: Schema) -> None:
        node, found = schema.node, schema.assertions
        if not self._dialect.is_3_0:
            cause = "OpenAPI 3.1 ignores 'nullable'; add \"null\" to the type"
            self._doubts.add(node["nullable"].position, cause)
        elif schema.listed or "not" in schema.single or "enum" in found:
            rest = Schema(
                node, found, schema.single, schema.listed, schema.named, schema.written_as
            )
            schema.assertions, schema.single, schema.named = {}, {}, {}
            schema.listed = {"anyOf": [Schema(node, {"type": ["null"]}), rest]}
        elif "null" not in found.get("type", ["null"]):
            found["type"].append("null")
