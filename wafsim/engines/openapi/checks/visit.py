"""What the checks of one exchange share, and how a check rejects it."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.schemas.causes import Cause
from wafsim.engines.openapi.schemas.schema import Schema
from wafsim.engines.openapi.stopwatch import VALIDATION, Step, Stopwatch
from wafsim.engines.openapi.wire.errors import MalformedError, OverLimitError
from wafsim.engines.openapi.wire.fields import Fields
from wafsim.model.exchange import Exchange, Headers, Mark

HeaderLines = dict[bytes, list[bytes]]

_NO_FIELDS = Fields()


def header_lines(headers: Headers) -> HeaderLines:
    lines: HeaderLines = {}
    for name, value in headers:
        lines.setdefault(name.lower(), []).append(value)
    return lines


def header_text(lines: HeaderLines, name: bytes) -> str | None:
    """Several lines count as one list."""
    return b",".join(lines[name]).decode("utf-8", "replace").strip() if name in lines else None


@dataclass(frozen=True, slots=True)
class Mismatch:
    """A value that fails a schema. Where it does is worked out later, with the clock stopped."""

    schema: Schema
    value: Any


@dataclass(slots=True)
class Rejection:
    """`subject` names the value, such as `query.limit`; `status` is the gateway's answer."""

    subject: str
    why: Cause | Mismatch
    status: int = 400
    evidence: Mark = "recorded"

    @classmethod
    def malformed(cls, subject: str, node: Node, error: MalformedError) -> "Rejection":
        limit = error.kind if isinstance(error, OverLimitError) else None
        return cls(subject, Cause(node, error.reason, error.pointer, limit=limit))


@dataclass(slots=True)
class Visit:
    """`unchecked` gathers what could not be checked, as the summary words it."""

    exchange: Exchange
    watch: Stopwatch
    is_fully_recorded: bool
    path: dict[str, str] = field(default_factory=dict)
    headers: HeaderLines = field(default_factory=dict)
    query: Fields = _NO_FIELDS
    cookies: Fields = _NO_FIELDS
    unchecked: set[str] = field(default_factory=set)

    def mark(self, part: str) -> Mark:
        return "recorded" if self.is_fully_recorded else self.exchange.mark(part)

    def validate(self, subject: str, schema: Schema, value: Any, size: int) -> Rejection | None:
        self.watch.switch(VALIDATION, size)
        return None if schema.is_valid(value) else Rejection(subject, Mismatch(schema, value))


class Check(Protocol):
    """`name` ends the rule's id. `reads` are the parts of an exchange that it starts from."""

    name: str
    title: str
    node: Node
    reads: tuple[str, ...]
    first_step: Step

    def run(self, visit: Visit) -> Rejection | None: ...
