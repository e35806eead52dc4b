"""A schema in the terms of JSON Schema 2020-12, tied to the place where the document wrote it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from wafsim.engines.openapi.document.nodes import Node


@dataclass(slots=True, eq=False)
class Schema:
    """Schemas form a graph, which may have cycles.

    `assertions` are the keywords without subschemas. `single`, `listed` and `named` are those that
    hold one, a list and a mapping of them. `written_as` gives the document's keyword for an
    assertion that was derived from another. `refusal` says why a schema allows no value at all.
    `is_valid` is there once the schema is compiled.
    """

    node: Node
    assertions: dict[str, Any] = field(default_factory=dict)
    single: dict[str, "Schema"] = field(default_factory=dict)
    listed: dict[str, list["Schema"]] = field(default_factory=dict)
    named: dict[str, dict[str, "Schema"]] = field(default_factory=dict)
    written_as: dict[str, str] = field(default_factory=dict)
    refusal: str | None = None
    is_binary: bool = False
    is_valid: Callable[[Any], bool] = field(init=False, repr=False)

    @property
    def alternatives(self) -> list["Schema"]:
        return [*self.listed.get("anyOf", ()), *self.listed.get("oneOf", ())]

    def in_place(self) -> Iterator["Schema"]:
        """The subschemas that may describe the same value as this one."""
        yield from self.listed.get("allOf", ())
        yield from self.alternatives
        yield from (self.single[keyword] for keyword in ("then", "else") if keyword in self.single)
        yield from self.named.get("dependentSchemas", {}).values()
