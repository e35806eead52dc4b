"""A value of a document with its place. Asking for the wrong kind of value is an error there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wafsim.engines.openapi.document.sources import Source
from wafsim.engines.openapi.document.tree import Mapping
from wafsim.model.display import printable
from wafsim.model.errors import Position, WafsimError


def pointer_step(key: str | int) -> str:
    return "/" + str(key).replace("~", "~0").replace("/", "~1")


def pointer_keys(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


@dataclass(slots=True, eq=False)
class Node:
    """What a document lacks is a node too, whose value is None."""

    source: Source
    pointer: str
    value: Any
    line: int

    @classmethod
    def root_of(cls, source: Source) -> "Node":
        return cls(source, "", source.tree.root, 1)

    @property
    def place(self) -> tuple[Source, str]:
        return self.source, self.pointer

    @property
    def position(self) -> Position:
        return Position(self.source.name, self.line)

    @property
    def key(self) -> str:
        return pointer_keys(self.pointer)[-1] if self.pointer else self.source.path.stem

    @property
    def is_given(self) -> bool:
        return self.value is not None

    def __getitem__(self, key: str) -> "Node":
        pointer = self.pointer + pointer_step(key)
        if self.value is None or key not in self._as(Mapping, "a mapping"):
            return Node(self.source, pointer, None, self.line)
        return Node(self.source, pointer, self.value[key], self.value.lines[key])

    def at(self, key: str) -> "Node":
        """The place to blame for a key: its own if it is there, and else this one."""
        return self[key] if isinstance(self.value, Mapping) and key in self.value else self

    def entries(self) -> Iterator[tuple[str, "Node"]]:
        for key in self._as(Mapping, "a mapping") if self.is_given else ():
            yield key, self[key]

    def elements(self) -> list["Node"]:
        indexes = range(len(self._as(list, "a list")) if self.is_given else 0)
        return [self.element(index) for index in indexes]

    def element(self, index: int) -> "Node":
        value = self.value[index]
        lines = value.lines.values() if isinstance(value, Mapping) else ()
        return Node(self.source, f"{self.pointer}/{index}", value, next(iter(lines), self.line))

    def text(self, default: str | None = None) -> str:
        """A number counts as text, because YAML lets one go without quotes."""
        if self.value is None and default is not None:
            return default
        return str(self.value if type(self.value) in (int, float) else self._as(str, "text"))

    def flag(self, default: bool = False) -> bool:
        return default if self.value is None else bool(self._as(bool, "true or false"))

    def error(self, cause: str) -> WafsimError:
        return WafsimError(printable(cause), self.position)

    def _as(self, kind: type, wanted: str) -> Any:
        if isinstance(self.value, kind):
            return self.value
        name = f"an entry of '{pointer_keys(self.pointer)[-2]}'" if self._is_entry else None
        problem = "is missing" if self.value is None else f"must be {wanted}"
        raise self.error(f"{name or repr(self.key)} {problem}")

    @property
    def _is_entry(self) -> bool:
        # A status code has three digits.
        return self.pointer.count("/") > 1 and self.key.isdigit() and len(self.key) < 3
