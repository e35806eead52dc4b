"""What each check of an OpenAPI run demands, with its `$ref`s followed and its prose left out."""

import json
from contextlib import suppress
from pathlib import PurePath

from wafsim.engines.openapi.document.nodes import Node, pointer_keys
from wafsim.engines.openapi.document.references import References
from wafsim.engines.openapi.document.sources import Source, read_source
from wafsim.model.errors import WafsimError
from wafsim.model.rules import RuleInfo
from wafsim.runs.run import Run
from wafsim.workflows.stored.definitions import digest_of
from wafsim.workflows.stored.files import stored_name
from wafsim.workflows.stored.rules import stored_rules

_PROSE = frozenset(("description", "example", "examples", "externalDocs", "summary", "title"))
# Under these, a key is a name or data, and no keyword.
_NAMING = frozenset(("properties", "patternProperties", "headers", "$defs", "const", "default"))

_Place = tuple[Source, str]


def demands_of(run: Run) -> dict[str, str]:
    """A digest for each rule. Routing rules have none: what they do shows in the other rules."""
    names = list(run.rule_files())
    with stored_rules(run) as entry:
        folder = entry.parents[len(PurePath(names[0]).parts) - 1]
        sources = {name: read_source(folder / name, folder) for name in names}
        reader = _Reader(References(sources.values()))
        return {
            rule.id: reader.digest(node)
            for rule in run.rules.values()
            if rule.blocks and rule.source != "#/paths" and (node := _node_of(rule, sources))
        }


def _node_of(rule: RuleInfo, sources: dict[str, Source]) -> Node | None:
    node = Node.root_of(sources[stored_name(rule.file, sources) or next(iter(sources))])
    try:
        for key in pointer_keys(rule.source.removeprefix("#")):
            node = node.element(int(key)) if isinstance(node.value, list) else node[key]
    except (WafsimError, ValueError, IndexError):
        return None
    return node


class _Reader:
    def __init__(self, references: References) -> None:
        self._references = references
        self._known: dict[_Place, tuple[str, list[Node]]] = {}

    def digest(self, start: Node) -> str:
        """A `$ref` counts as the order in which its target was reached, so cycles end."""
        order, pending, parts = {start.place: 0}, [start], []
        for node in pending:
            if node.place not in self._known:
                targets: list[Node] = []
                text = json.dumps(self._bare(node, targets), default=str)
                self._known[node.place] = digest_of(text.encode()), targets
            own, targets = self._known[node.place]
            for target in targets:
                if target.place not in order:
                    order[target.place] = len(order)
                    pending.append(target)
            parts.append((own, [order[target.place] for target in targets]))
        return digest_of(repr(parts).encode())

    def _bare(self, node: Node, targets: list[Node], has_names: bool = False) -> object:
        if isinstance(node.value, list):
            return [self._bare(each, targets, has_names) for each in node.elements()]
        if not isinstance(node.value, dict):
            return node.value
        bare: dict[str, object] = {}
        for key, child in sorted(node.entries(), key=lambda entry: entry[0]):
            if key == "$ref" and isinstance(child.value, str):
                bare[key] = child.value
                with suppress(WafsimError):
                    targets.append(self._references.target(child))
                    bare[key] = None
            elif has_names or not (key in _PROSE or key.startswith("x-")):
                bare[key] = self._bare(child, targets, not has_names and key in _NAMING)
        return bare
