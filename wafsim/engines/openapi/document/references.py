"""Follows `$ref`s within a document, and to files under its directory. Nothing is fetched."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urljoin

from wafsim.engines.openapi.document.nodes import Node, pointer_keys
from wafsim.engines.openapi.document.sources import Source, read_source
from wafsim.engines.openapi.limits import MAX_REFERENCE_HOPS

_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/\\]{2}")
_NAMING = re.compile(rb"\$(?:id|anchor|dynamicAnchor)")
_DEFINITIONS = ("#/$defs/", "#/definitions/")
_INDEX = re.compile(r"[0-9]{1,9}")


class References:
    """`sources` gains each file that is read. One that is there already is not read again."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = {source.path: source for source in sources}
        self._names: dict[Source, _Names] = {}
        self._targets: dict[tuple[Source, str, str], Node | None] = {}

    def followed(self, node: Node) -> Node:
        """What a Reference Object stands for; any other node stands for itself."""
        seen: set[tuple[Source, str]] = set()
        while isinstance(node.value, dict) and "$ref" in node.value:
            if node.place in seen:
                raise node.error("this $ref leads back to itself, and to nothing else")
            if len(seen) == MAX_REFERENCE_HOPS:
                raise node.error(f"more than {MAX_REFERENCE_HOPS} $refs lead from one to the next")
            seen.add(node.place)
            node = self.target(node["$ref"])
        return node

    def target(self, reference: Node) -> Node:
        if not reference.is_given:
            raise reference.error(
                "this $ref is empty: in YAML, one that starts with # needs quotes"
            )
        source, text = reference.source, reference.text()
        base = self._names_in(source).base_at(reference.pointer)
        if (key := (source, base, text)) not in self._targets:
            self._targets[key] = self._find(reference, base, text)
        if found := self._targets[key] or self._embedded(reference, text):
            return found
        raise reference.error(f"the $ref '{text}' leads to nothing")

    def _find(self, reference: Node, base: str, text: str) -> Node | None:
        address, _, fragment = text.partition("#")
        return self._in_any(self._resources(reference, base, address), fragment)

    def _embedded(self, reference: Node, text: str) -> Node | None:
        """A schema from pydantic or zod that is pasted in still takes itself for the root."""
        if not text.startswith(_DEFINITIONS):
            return None
        root, pointer = Node.root_of(reference.source), reference.pointer
        pointers = (pointer[:end] for end in range(len(pointer))[::-1] if pointer[end] == "/")
        return self._in_any(filter(None, (self._within(root, p) for p in pointers)), text[1:])

    def _in_any(self, resources: Iterable[Node], fragment: str) -> Node | None:
        return next(filter(None, (self._within(r, unquote(fragment)) for r in resources)), None)

    def _resources(self, reference: Node, base: str, address: str) -> Iterator[Node]:
        identified = self._names_in(reference.source).by_id.get(_joined(base, address))
        if identified is not None:
            yield identified
        if not address:
            # Under an $id this is against the specification, and what most documents mean.
            yield Node.root_of(reference.source)
        elif identified is None:
            yield Node.root_of(self._file(reference, address))

    def _within(self, resource: Node, fragment: str) -> Node | None:
        if fragment and not fragment.startswith("/"):
            return self._names_in(resource.source).by_anchor.get((resource.pointer, fragment))
        node = resource
        for key in pointer_keys(fragment):
            if isinstance(node.value, dict) and key in node.value:
                node = node[key]
            elif _has_index(node.value, key):
                node = node.element(int(key))
            else:
                return None
        return node if node.is_given else None

    def _file(self, reference: Node, address: str) -> Source:
        if _REMOTE.match(address):
            raise reference.error(
                f"the $ref to '{address}' is remote, and a replay fetches nothing: save that file "
                "beside the document and refer to it by a relative path"
            )
        referrer, relative = reference.source, unquote(address)
        path = Path(os.path.normpath(referrer.path.parent / relative))
        if path not in self.sources:
            if "\0" in relative or not _is_under(path, referrer.home):
                raise reference.error(
                    f"the $ref to '{address}' leaves the document's directory: give --rules a "
                    "directory that holds both, with --engine openapi"
                )
            if not os.path.isfile(path):
                raise reference.error(f"the $ref to '{address}' names no file")
            as_named = Path(os.path.normpath(Path(referrer.name).parent / relative))
            self.sources[path] = read_source(as_named, referrer.home)
        return self.sources[path]

    def _names_in(self, source: Source) -> "_Names":
        if source not in self._names:
            self._names[source] = _Names(source)
        return self._names[source]


class _Names:
    """The schemas of a file that name themselves, with `$id` or `$anchor`."""

    def __init__(self, source: Source) -> None:
        self.by_id: dict[str, Node] = {}
        self.by_anchor: dict[tuple[str, str], Node] = {}
        self._bases: dict[str, str] = {}
        if _NAMING.search(source.content):
            self._collect(Node.root_of(source), "", "")

    def base_at(self, pointer: str) -> str:
        while self._bases and pointer:
            pointer = pointer.rpartition("/")[0]
            if pointer in self._bases:
                return self._bases[pointer]
        return ""

    def _collect(self, node: Node, base: str, resource: str) -> None:
        children: Iterable[Node] = node.elements() if isinstance(node.value, list) else ()
        if isinstance(node.value, dict):
            if isinstance(name := node.value.get("$id"), str) and name.partition("#")[0]:
                base, resource = _joined(base, name.partition("#")[0]), node.pointer
                self.by_id[base], self._bases[resource] = node, base
            for keyword in ("$anchor", "$dynamicAnchor"):
                if isinstance(name := node.value.get(keyword), str):
                    self.by_anchor[resource, name] = node
            children = (child for _, child in node.entries())
        for child in children:
            self._collect(child, base, resource)


def _joined(base: str, address: str) -> str:
    with suppress(ValueError):
        return urljoin(base, address)
    return address


def _has_index(value: object, key: str) -> bool:
    return isinstance(value, list) and bool(_INDEX.fullmatch(key)) and int(key) < len(value)


def _is_under(path: Path, home: Path) -> bool:
    """Also with symbolic links followed."""
    real_path, real_home = Path(os.path.realpath(path)), os.path.realpath(home)
    return path.is_relative_to(home) and real_path.is_relative_to(real_home)
