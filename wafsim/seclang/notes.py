"""Remarks gathered while loading. A remark made at many places is told once."""

from collections.abc import Collection
from dataclasses import dataclass

from wafsim.model.errors import Position, WafsimError

LEFT_OUT = "Left out, with no bearing on a replay"

_NAMES_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Fault:
    """A mistake past which the rules can still be read. `kind` is lint's; `rule` may be empty."""

    kind: str
    cause: str
    position: Position
    rule: str = ""
    in_this_dialect: bool = True


class Notes:
    """If `tolerant`, faults are kept in `faults`, and none ends the loading."""

    def __init__(self, tolerant: bool = False) -> None:
        self.faults: list[Fault] = []
        self.is_tolerant = tolerant
        self._places: dict[str, list[Position]] = {}
        self._lists: dict[str, dict[str, None]] = {}

    def add(self, remark: str, position: Position | None = None) -> None:
        self._places.setdefault(remark, []).extend([position] if position else [])

    def add_name(self, heading: str, name: str) -> None:
        self._lists.setdefault(heading, {})[name] = None

    def refuse(self, fault: Fault) -> None:
        if not self.is_tolerant:
            raise WafsimError(fault.cause, fault.position)
        self.faults.append(fault)

    def tell(self, fault: Fault, remark: str, position: Position) -> None:
        """For a fault with which the rules still load."""
        if self.is_tolerant:
            self.faults.append(fault)
        else:
            self.add(remark, position)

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
