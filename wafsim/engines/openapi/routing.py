"""Finds what a method and path lead to. At each segment, concrete goes before templated."""

import re
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar
from urllib.parse import unquote

from wafsim.engines.openapi.servers import TEMPLATE
from wafsim.engines.openapi.wire.fields import unescaped

_Target = TypeVar("_Target")
_ORIGIN = re.compile(rb"[A-Za-z][A-Za-z0-9+.-]*://[^/?]*")


class Route(NamedTuple, Generic[_Target]):
    """`names` are those of the path's variables, in order."""

    target: _Target
    names: tuple[str, ...]


@dataclass(slots=True)
class _Branch(Generic[_Target]):
    """A templated segment is known by the text around its variables.

    `ranked` has those texts, the best first. A variable that spans segments is known by the number
    of segments after it.
    """

    concrete: dict[str, "_Branch[_Target]"] = field(default_factory=dict)
    templated: dict[tuple[str, ...], "_Branch[_Target]"] = field(default_factory=dict)
    ranked: list[tuple[str, ...]] = field(default_factory=list)
    spanning: dict[int, "_Branch[_Target]"] = field(default_factory=dict)
    by_method: dict[bytes, list[Route[_Target]]] = field(default_factory=dict)


def split_target(uri: bytes) -> tuple[bytes, bytes]:
    """The path and the query."""
    if not uri.startswith(b"/") and (origin := _ORIGIN.match(uri)):
        uri = b"/" + uri[origin.end() :].removeprefix(b"/")
    path, _, query = uri.partition(b"#")[0].partition(b"?")
    return path, query


class Router(Generic[_Target]):
    def __init__(self) -> None:
        self._root = _Branch[_Target]()

    def add(
        self, method: bytes, template: str, target: _Target, spanning: str | None = None
    ) -> list[Route[_Target]]:
        """Returns the routes that were there before, for the same requests.

        `spanning` names a variable whose value may have slashes.
        """
        branch, segments = self._root, template.split("/")
        for number, segment in enumerate(segments, 1):
            if spanning and segment == f"{{{spanning}}}":
                branch = branch.spanning.setdefault(len(segments) - number, _Branch())
                continue
            texts = tuple(map(unquote, TEMPLATE.split(segment)[::2]))
            if len(texts) == 1:
                branch = branch.concrete.setdefault(texts[0], _Branch())
                continue
            if texts not in branch.templated:
                branch.templated[texts] = _Branch()
                insort(branch.ranked, texts, key=lambda each: -len("".join(each)))
            branch = branch.templated[texts]
        routes = branch.by_method.setdefault(method, [])
        routes.append(Route(target, tuple(TEMPLATE.findall(template))))
        return routes[:-1]

    def paths_for(
        self, path: bytes
    ) -> Iterator[tuple[dict[bytes, list[Route[_Target]]], tuple[str, ...]]]:
        """The routes of each template that fits, the best first, with its variables' values."""
        if b"%" in path:
            segments = [unescaped(segment) for segment in path.split(b"/")]
        else:
            segments = path.decode("utf-8", "replace").split("/")
        waiting: list[tuple[_Branch[_Target], int, tuple[str, ...]]] = [(self._root, 0, ())]
        while waiting:
            branch, depth, values = waiting.pop()
            if depth == len(segments):
                if branch.by_method:
                    yield branch.by_method, values
                continue
            for after in sorted(branch.spanning) if branch.spanning else ():
                end = len(segments) - after
                if end > depth and (value := "/".join(segments[depth:end])):
                    waiting.append((branch.spanning[after], end, (*values, value)))
            for texts in reversed(branch.ranked):
                if (found := _variables(segments[depth], texts)) is not None:
                    waiting.append((branch.templated[texts], depth + 1, values + found))
            if concrete := branch.concrete.get(segments[depth]):
                waiting.append((concrete, depth + 1, values))


def _variables(segment: str, texts: tuple[str, ...]) -> tuple[str, ...] | None:
    """Each is at least one character, and the earlier take the most. It never backtracks."""
    start, end = len(texts[0]), len(segment) - len(texts[-1])
    if start >= end or not segment.startswith(texts[0]) or not segment.endswith(texts[-1]):
        return None
    later: tuple[str, ...] = ()
    for text in texts[-2:0:-1]:
        if (at := segment.rfind(text, start + 1, end - 1)) < 0:
            return None
        later, end = (segment[at + len(text) : end], *later), at
    return segment[start:end], *later
