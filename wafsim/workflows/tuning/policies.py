"""Rules that compare a request with a `tx.*` setting, and the least change to that setting."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from wafsim.model.rule_trace import LinkTrace

# One item, between the marks that some lists put around each: PUT, |text/plain|, /expect/.
_ITEM = re.compile(rb"[|/.]?[A-Za-z0-9][A-Za-z0-9_.+/-]{0,100}\|?")
_LIST = re.compile(rb"[A-Za-z0-9|/.][A-Za-z0-9_.+/|* -]*")
_NUMBER = re.compile(rb"[0-9]{1,9}")
# A list cannot be set to nothing in both versions.
_EMPTY_LIST = "|"


@dataclass(frozen=True, slots=True, order=True)
class Change:
    """`current` is the value of `tx.<setting>` that the rule saw."""

    setting: str
    current: str
    kind: Literal["add", "remove", "raise"]
    value: str

    @property
    def sentence(self) -> str:
        if self.kind == "raise":
            return f"raises tx.{self.setting} from {self.current} to {self.value}"
        verb, word = ("adds", "to") if self.kind == "add" else ("removes", "from")
        return f"{verb} {self.value} {word} tx.{self.setting}"


def least_change(setting: str, link: LinkTrace, ceiling: int | None) -> Change | None:
    """For a link whose argument is that setting. None unless it is safe to write."""
    current, values = link.argument, {value.tested for value in link.values}
    if (limit := raised_limit(link, ceiling)) is not None:
        return Change(setting, current.decode(), "raise", str(limit + (link.operator == "@ge")))
    value = values.pop() if values else b""
    if values or not (_LIST.fullmatch(current) and _ITEM.fullmatch(value)):
        return None
    if link.operator == "!@within":
        return Change(setting, current.decode(), "add", value.decode())
    if link.operator == "@within" and value in current.split():
        return Change(setting, current.decode(), "remove", value.decode())
    return None


def raised_limit(link: LinkTrace, ceiling: int | None) -> int | None:
    """For a link that found a number too large: the largest to allow, up to `ceiling`."""
    numbers = (link.argument.strip(), *(value.tested for value in link.values))
    if link.operator not in ("@gt", "@ge") or not all(map(_NUMBER.fullmatch, numbers)):
        return None
    limit = _round_up(max(map(int, numbers)))
    return limit if ceiling is None else min(limit, ceiling)


def changed_value(current: str, changes: Iterable[Change]) -> str:
    items = current.split()
    for change in sorted(set(changes)):
        if change.kind == "raise":
            items = [str(max(int(items[0]), int(change.value)))]
        elif change.kind == "add":
            items.append(change.value)
        else:
            items = [item for item in items if item != change.value]
    return " ".join(items) or _EMPTY_LIST


def _round_up(number: int) -> int:
    """To 1, 2 or 5 times a power of ten, which leaves some room."""
    unit: int = 10 ** (len(str(number)) - 1)
    return next(step * unit for step in (1, 2, 5, 10) if step * unit >= number)
