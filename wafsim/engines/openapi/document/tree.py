"""A parsed file: JSON's kinds of value, in which each key knows its line."""

from dataclasses import dataclass, field
from typing import Any

from wafsim.engines.openapi.limits import MAX_DOCUMENT_DEPTH

TOO_DEEP = f"it is nested more than {MAX_DOCUMENT_DEPTH} deep"


class Mapping(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


@dataclass(slots=True)
class Tree:
    """`repeated_keys` holds the lines on which a mapping has a key for the second time."""

    root: Any = None
    repeated_keys: list[int] = field(default_factory=list)

    def mapping(self, entries: list[tuple[str, Any]], lines: list[int]) -> Mapping:
        mapping = Mapping(entries)
        mapping.lines = {}
        for (key, _), line in zip(entries, lines, strict=True):
            if key in mapping.lines:
                self.repeated_keys.append(line)
            mapping.lines[key] = line
        return mapping
