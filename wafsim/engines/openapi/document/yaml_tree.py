"""Reads YAML as OpenAPI asks: by the core schema of YAML 1.2, with every key a string.

PyYAML's own loaders follow 1.1, in which `on`, `no`, `2024-01-31` and `12:30` are no strings.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from wafsim.engines.openapi.document.tree import TOO_DEEP, Mapping, Tree
from wafsim.engines.openapi.limits import MAX_ALIASED_VALUES, MAX_DOCUMENT_DEPTH
from wafsim.model.errors import Position, WafsimError

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,400})|(?P<based>0o[0-7]{1,99}|0x[0-9a-fA-F]{1,99})"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
)
# A long text weighs as much as several values.
_CHARACTERS_A_VALUE = 100
_TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))
# libyaml refuses these, or takes them for line breaks. Pasted descriptions have them.
_STRAY = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def read_yaml(text: str, file: str) -> Tree:
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise WafsimError("not valid YAML: it holds a control character", Position(file, line))
    events = yaml.parse(_STRAY.sub("\ufffd", text), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        return _Builder(events, file).build()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        has_tab = "\t" in "".join(text.split("\n", line)[line - 1 : line])
        hint = " (this line has a tab, and YAML is indented with spaces)" if has_tab else ""
        raise WafsimError(f"not valid YAML: {error.problem}{hint}", Position(file, line)) from None


class _Builder:
    def __init__(self, events: Iterator[Any], file: str) -> None:
        self._events = events
        self._file = file
        self._tree = Tree()
        # Each value, with the number of values in it and its height.
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = self._aliased = self._deepest = 0

    def build(self) -> Tree:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (root := self._value(event, 0)) is not None:
                if self._tree.root is not None:
                    raise self._error("a second YAML document starts here: keep one a file", event)
                self._tree.root = root
        return self._tree

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if depth > MAX_DOCUMENT_DEPTH:
            raise self._error(TOO_DEEP, event)
        before, deepest_outside = self._values, self._deepest
        self._values, self._deepest = before + 1, depth
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._values += len(event.value) // _CHARACTERS_A_VALUE
            is_typed = event.tag in _TYPED_TAGS if event.tag else not event.style
            value = _typed(event.value) if is_typed else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(each, depth + 1) for each in self._until_end()]
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before, self._deepest - depth
        self._deepest = max(self._deepest, deepest_outside)
        return value

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> Mapping:
        entries, lines, merged = [], [], []
        for event in self._until_end():
            is_plain_text = isinstance(event, yaml.ScalarEvent) and not event.anchor
            key = event.value if is_plain_text else self._value(event, depth + 1)
            if isinstance(key, dict | list):
                raise self._error("a key must be text: quote it if it starts with { or [", event)
            value = self._value(next(self._events), depth + 1)
            if key == "<<" and is_plain_text and not event.style:
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(each, Mapping) for each in merged):
                    raise self._error("<< merges only mappings", event)
            else:
                entries.append((str(key), value))
                lines.append(event.start_mark.line + 1)
        mapping = self._tree.mapping(entries, lines)
        for other in merged:
            for key, value in other.items():
                mapping.setdefault(key, value)
                mapping.lines.setdefault(key, other.lines[key])
        return mapping

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            cause = f"the alias *{event.anchor} names no finished anchor; a cycle needs $ref"
            raise self._error(cause, event)
        value, size, height = self._anchors[event.anchor]
        self._values += size
        self._aliased += size
        self._deepest = max(self._deepest, depth + height)
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._error(f"its aliases stand for over {MAX_ALIASED_VALUES:,} values", event)
        if self._deepest > MAX_DOCUMENT_DEPTH:
            raise self._error(TOO_DEEP, event)
        return value

    def _error(self, cause: str, event: Any) -> WafsimError:
        return WafsimError(cause, Position(self._file, event.start_mark.line + 1))


def _typed(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return float(text) if number["float"] else int(text, 0 if number["based"] else 10)
    return text
