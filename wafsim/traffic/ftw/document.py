"""Reads a suite's YAML one test at a time. Every scalar stays text, as go-ftw takes it."""

from collections.abc import Iterator
from typing import Any

import yaml

from wafsim.model.errors import Position, WafsimError
from wafsim.traffic import limits

_NULLS = ("", "~", "null", "Null", "NULL")
# What an alias of a short value costs to act on.
_NODE_BYTES = 100


class Mapping(dict[str, Any]):
    line = 0


class Document:
    """`facts` holds the keys beside `tests` that have been read so far."""

    def __init__(self, chunks: Iterator[bytes], path: str) -> None:
        self.facts: dict[str, Any] = {}
        self._chunks = chunks
        self._path = path
        self._events = yaml.parse(self, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = self._aliased = self._test_start = self._unparsed = 0
        self._line = 1

    def read(self, _size: int = 0, /) -> bytes:
        """For the YAML parser."""
        chunk = next(filter(None, self._chunks), b"")
        self._unparsed += len(chunk)
        self._check_size(self._unparsed)
        return chunk

    def tests(self) -> Iterator[tuple[Position, Any]]:
        """Raises WafsimError where the YAML cannot be read on."""
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.MappingStartEvent):
                self.facts = {}
                yield from self._suite()

    def _suite(self) -> Iterator[tuple[Position, Any]]:
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key, event = str(self._value(event)), self._next()
            if key != "tests" or not isinstance(event, yaml.SequenceStartEvent):
                self.facts[key] = self._value(event)
                continue
            while not isinstance(event := self._next(), yaml.SequenceEndEvent):
                self._test_start = self._size
                yield Position(self._path, self._line), self._value(event)

    def _next(self) -> yaml.Event:
        try:
            event: yaml.Event = next(self._events)
        except yaml.MarkedYAMLError as error:
            self._line = error.problem_mark.line + 1 if error.problem_mark else self._line
            raise self._broken(str(error.problem)) from None
        except yaml.YAMLError:
            raise self._broken("it holds a control character, or is not UTF-8") from None
        self._line = event.start_mark.line + 1 if event.start_mark else self._line
        self._unparsed = 0
        return event

    def _value(self, event: Any, depth: int = 0) -> Any:
        if depth > limits.MAX_YAML_DEPTH:
            raise self._broken(f"it is nested more than {limits.MAX_YAML_DEPTH} deep")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor))
        before = self._size
        self._size += _NODE_BYTES
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = list(self._children(depth))
        else:
            value = self._mapping(depth)
        self._check_size(self._size - self._test_start)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _children(self, depth: int) -> Iterator[Any]:
        while not isinstance(event := self._next(), yaml.CollectionEndEvent):
            yield self._value(event, depth + 1)

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        mapping.line = self._line
        children = self._children(depth)
        for key, value in zip(children, children, strict=True):
            if key != "<<":
                mapping[key if isinstance(key, str) else ""] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                for name, item in merged.items() if isinstance(merged, dict) else ():
                    mapping.setdefault(name, item)
        return mapping

    def _alias(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise self._broken("an alias names no anchor")
        value, size = self._anchors[anchor]
        self._size += size
        self._aliased += size
        self._check_size(self._aliased)
        return value

    def _check_size(self, size: int) -> None:
        if size > limits.MAX_YAML_BYTES:
            limit = limits.MAX_YAML_BYTES // limits.MIB
            raise self._broken(f"one test, or all that aliases stand for, is over {limit} MiB")

    def _broken(self, cause: str) -> WafsimError:
        position = Position(self._path, self._line)
        return WafsimError(f"the YAML cannot be read from here on ({cause})", position)
