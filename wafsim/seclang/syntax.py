"""The statements of a rule file. Names are in their canonical spelling and values are unquoted.

Positions and source text take no part in comparisons.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from wafsim.model.errors import Position
from wafsim.model.pickling import QuickToPickle

NOWHERE = Position("")


def to_bytes(text: str) -> bytes:
    """Rule text as the bytes that stood in the file."""
    return text.encode("utf-8", "surrogateescape")


@dataclass(frozen=True, slots=True)
class Target(QuickToPickle):
    """`ARGS`, `ARGS:id`, `&ARGS`, `!ARGS:/^x/`; the key of `XML` is an XPath expression."""

    variable: str
    key: str | None = None
    is_regex: bool = False
    counts: bool = False
    excludes: bool = False

    @property
    def name(self) -> str:
        if self.key is None:
            return self.variable
        return f"{self.variable}:/{self.key}/" if self.is_regex else f"{self.variable}:{self.key}"


@dataclass(frozen=True, slots=True)
class Operator(QuickToPickle):
    name: str
    argument: str = ""
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Action(QuickToPickle):
    name: str
    value: str | None = None


@dataclass(frozen=True, slots=True)
class Link(QuickToPickle):
    """One `SecRule`; without an operator, a `SecAction` or, with a script, a `SecRuleScript`."""

    targets: tuple[Target, ...] = ()
    operator: Operator | None = None
    actions: tuple[Action, ...] = ()
    script: str | None = None
    position: Position = field(default=NOWHERE, compare=False)

    @property
    def inspects_files(self) -> bool:
        return self.operator is not None and self.operator.name == "inspectFile"

    def has(self, action: str) -> bool:
        return action in [each.name for each in self.actions]

    def values(self, action: str) -> Iterator[str]:
        return (each.value or "" for each in self.actions if each.name == action)

    def value(self, action: str) -> str | None:
        """The last one wins."""
        values = [each.value or "" for each in self.actions if each.name == action]
        return values[-1] if values else None


@dataclass(frozen=True, slots=True)
class Rule(QuickToPickle):
    """A rule with the rest of its chain."""

    links: tuple[Link, ...]
    source: str = field(default="", compare=False)
    not_evaluated: str | None = field(default=None, compare=False)

    @property
    def id(self) -> str:
        return self.links[0].value("id") or ""

    @property
    def position(self) -> Position:
        return self.links[0].position

    @property
    def is_lone_script(self) -> bool:
        return len(self.links) == 1 and self.links[0].script is not None


@dataclass(frozen=True, slots=True)
class Marker:
    name: str
    position: Position = field(default=NOWHERE, compare=False)


@dataclass(frozen=True, slots=True)
class Directive:
    """Any other statement. One that ends in a list of targets or actions has it parsed."""

    name: str
    arguments: tuple[str, ...] = ()
    targets: tuple[Target, ...] = ()
    actions: tuple[Action, ...] = ()
    position: Position = field(default=NOWHERE, compare=False)


Statement = Rule | Marker | Directive
