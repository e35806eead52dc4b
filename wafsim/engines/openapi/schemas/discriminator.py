"""A discriminator as plain JSON Schema: an object is held to the one alternative that it names."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from wafsim.engines.openapi.document.doubts import Doubts
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.document.references import References
from wafsim.engines.openapi.schemas.schema import Schema
from wafsim.model.errors import WafsimError

_COMPONENT_NAME = re.compile(r"[\w.-]+(?<!\.yaml)(?<!\.json)(?<!\.yml)")
_LITERAL = re.compile(r"0|-?[1-9][0-9]{0,17}|true|false")


def discriminate(
    schema: Schema, references: References, doubts: Doubts, refer: Callable[[Node], Schema]
) -> None:
    """For a schema with `oneOf` or `anyOf`. `refer` gives the schema at a referenced node."""
    node = schema.node["discriminator"]
    keyword = "oneOf" if "oneOf" in schema.listed else "anyOf"
    tag, alternatives = node["propertyName"].text(), schema.node[keyword].elements()
    direct = [references.target(each["$ref"]) for each in alternatives if _is_reference(each)]
    # Tags are keyed as JSON, because Python takes true for 1.
    claims: dict[str, list[Node]] = {}
    for target in direct:
        for value in _own_tags(target, tag, references):
            claims.setdefault(json.dumps(value), []).append(target)
    targets = {key: claimants[0] for key, claimants in claims.items() if len(claimants) == 1}
    targets |= {json.dumps(name): to for name, to in _named(node, direct, references, doubts)}
    if not targets:
        return
    tags = [json.loads(key) for key in targets]
    names_of: dict[Schema, list[Any]] = {}
    for name, target in zip(tags, targets.values(), strict=True):
        names_of.setdefault(refer(target), []).append(name)

    def tagged(names: list[Any]) -> Schema:
        properties = {tag: Schema(node, {"enum": names})}
        return Schema(node, {"required": [tag]}, named={"properties": properties})

    chosen = tagged(tags)
    chosen.listed["allOf"] = [
        Schema(node, single={"if": tagged(names), "then": target})
        for target, names in names_of.items()
    ]
    # Another tag may be meant for an object without a name, a nested union, or several at once.
    has_others = (
        any(map(_is_unnamed_object, alternatives))
        or any(_is_union(references.followed(each)) for each in direct)
        or not claims.keys() <= targets.keys()
    )
    condition = tagged(tags) if has_others else Schema(node)
    condition.assertions["type"] = ["object"]
    otherwise = Schema(schema.node, listed={keyword: schema.listed.pop(keyword)})
    choice = Schema(node, single={"if": condition, "then": chosen, "else": otherwise})
    schema.listed.setdefault("allOf", []).append(choice)


def _named(
    node: Node, direct: list[Node], references: References, doubts: Doubts
) -> Iterator[tuple[Any, Node]]:
    """By the schemas' names and by `mapping`. Of two with the same name, the later counts."""
    by_name = {target.key: target for target in direct}
    yield from by_name.items()
    for name, reference in node["mapping"].entries():
        # pydantic writes a nested union out in full here, and again as an alternative.
        if isinstance(reference.value, dict):
            continue
        text = reference.text()
        if _COMPONENT_NAME.fullmatch(text) and text not in by_name:
            reference = replace(reference, value=f"#/components/schemas/{text}")
        try:
            target = by_name[text] if text in by_name else references.target(reference)
        except WafsimError:
            if not reference.text().startswith("#"):
                raise
            doubts.add(reference.position, "this mapping leads to nothing, so it is ignored")
            continue
        yield name, target
        # A key is always text, even where the property is a number or a boolean.
        if _LITERAL.fullmatch(name):
            yield json.loads(name), target


def _own_tags(target: Node, tag: str, references: References) -> list[Any]:
    """Many documents give an alternative's tags as its allowed values, and no mapping."""
    target = references.followed(target)
    parts = [target, *target["allOf"].elements()] if isinstance(target.value, dict) else []
    for part in (each for each in parts if isinstance(each.value, dict)):
        if isinstance(written := references.followed(part["properties"][tag]).value, dict):
            values = [written["const"]] if "const" in written else written.get("enum")
            if isinstance(values, list):
                return [value for value in values if isinstance(value, str | int)]
    return []


def _is_union(node: Node) -> bool:
    return isinstance(node.value, dict) and ("oneOf" in node.value or "anyOf" in node.value)


def _is_reference(node: Node) -> bool:
    return isinstance(node.value, dict) and "$ref" in node.value


def _is_unnamed_object(node: Node) -> bool:
    if _is_reference(node) or not isinstance(node.value, dict):
        return False
    return "object" in (node.value.get("type", "object") or ())
