"""A discriminator as plain JSON Schema: an object is held to the one alternative that it names."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from wafsim.engines.openapi.document.doubts import Doubts
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.document.references import References
from wafsim.engines.openapi.schemas.schema import Schema
from wafsim.model.errors import WafsimError

_COMPONENT_NAME = re.compile(r"[\w.-]+(?<!\.yaml)(?<!\.json)(?<!\.yml)")


def discriminate(
    schema: Schema, references: References, doubts: Doubts, refer: Callable[[Node], Schema]
) -> None:
    """For a schema with `oneOf` or `anyOf`. `refer` gives the schema at a referenced node."""
    node = schema.node["discriminator"]
    keyword = "oneOf" if "oneOf" in schema.listed else "anyOf"
    tag, alternatives = node["propertyName"].text(), schema.node[keyword].elements()
    targets = dict(_targets(node, tag, alternatives, references, doubts))
    if not targets:
        return
    names_of: dict[Schema, list[str]] = {}
    for name, target in targets.items():
        names_of.setdefault(refer(target), []).append(name)

    def tagged(names: list[str]) -> Schema:
        properties = {tag: Schema(node, {"enum": names})}
        return Schema(node, {"required": [tag]}, named={"properties": properties})

    chosen = tagged(list(targets))
    chosen.listed["allOf"] = [
        Schema(node, single={"if": tagged(names), "then": target})
        for target, names in names_of.items()
    ]
    # An object that is written in place has no name, so an unknown tag may be meant for it.
    has_unnamed = any(map(_is_unnamed_object, alternatives))
    condition = tagged(list(targets)) if has_unnamed else Schema(node)
    condition.assertions["type"] = ["object"]
    otherwise = Schema(schema.node, listed={keyword: schema.listed.pop(keyword)})
    choice = Schema(node, single={"if": condition, "then": chosen, "else": otherwise})
    schema.listed.setdefault("allOf", []).append(choice)


def _targets(
    node: Node, tag: str, alternatives: list[Node], references: References, doubts: Doubts
) -> Iterator[tuple[str, Node]]:
    """Of two targets with the same name, the later counts."""
    referring = [each for each in alternatives if _is_reference(each)]
    direct = [references.target(each["$ref"]) for each in referring]
    for target in direct:
        yield from ((name, target) for name in _own_tags(target, tag, references))
    by_name = {target.key: target for target in direct}
    yield from by_name.items()
    for name, reference in node["mapping"].entries():
        text = reference.text()
        if _COMPONENT_NAME.fullmatch(text) and text not in by_name:
            reference = replace(reference, value=f"#/components/schemas/{text}")
        try:
            yield name, by_name[text] if text in by_name else references.target(reference)
        except WafsimError:
            if not reference.text().startswith("#"):
                raise
            doubts.add(reference.position, "this mapping leads to nothing, so it is ignored")


def _own_tags(target: Node, tag: str, references: References) -> list[str]:
    """Many documents give an alternative's tag as its only allowed value, and no mapping."""
    target = references.followed(target)
    parts = [target, *target["allOf"].elements()] if isinstance(target.value, dict) else []
    for part in (each for each in parts if isinstance(each.value, dict)):
        if isinstance(written := references.followed(part["properties"][tag]).value, dict):
            values = [written["const"]] if "const" in written else written.get("enum")
            if isinstance(values, list) and len(values) == 1 and isinstance(values[0], str):
                return values
    return []


def _is_reference(node: Node) -> bool:
    return isinstance(node.value, dict) and "$ref" in node.value


def _is_unnamed_object(node: Node) -> bool:
    if _is_reference(node) or not isinstance(node.value, dict):
        return False
    return "object" in (node.value.get("type", "object") or ())
