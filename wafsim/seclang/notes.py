"""Remarks gathered while loading. A remark made at many places is told once."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from wafsim.model.errors import Position, WafsimError

LEFT_OUT = "Left out, with no bearing on a replay"

_NAMES_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Fault:
    """A mistake past which the rules can still be read. `rule` is an id, or empty."""

    kind: Literal["duplicate-id", "missing-id", "broken-chain", "missing-file", "swallowed-rule"]
    cause: str
    position: Position
    rule: str = ""
    in_this_dialect: bool = True


class Notes:
    """If `tolerant`, a fault that would end the loading is only kept in `faults`."""

    def __init__(self, tolerant: bool = False) -> None:
        self.faults: list[Fault] = []
        self._tolerant = tolerant
        self._places: dict[str, list[Position]] = {}
        self._lists: dict[str, dict[str, None]] = {}

    @property
    def has_faults(self) -> bool:
        """Whether there is one to report in place of an error."""
        return self._tolerant and bool(self.faults)

    def add(self, remark: str, position: Position | None = None) -> None:
        self._places.setdefault(remark, []).extend([position] if position else [])

    def add_name(self, heading: str, name: str) -> None:
        self._lists.setdefault(heading, {})[name] = None

    def refuse(self, fault: Fault) -> None:
        if not self._tolerant:
            raise WafsimError(fault.cause, fault.position)
        self.faults.append(fault)

    def about_places(self, but: Collection[Position]) -> list[str]:
        """The sentences that name a place, less the places in `but`."""
        left = {key: [e for e in places if e not in but] for key, places in self._places.items()}
        return [_located(remark, places) for remark, places in left.items() if places]

    def sentences(self) -> tuple[str, ...]:
        return (
            *(_located(remark, places) for remark, places in self._places.items()),
            *(f"{heading}: {_some(list(names))}." for heading, names in self._lists.items()),
        )


def _located(remark: str, places: list[Position]) -> str:
    if not places:
        return remark
    more = f" and {len(places) - 1} more" if len(places) > 1 else ""
    return f"{places[0]}{more}: {remark}"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
