"""Remarks gathered while loading. A remark made at many places is told once."""

from wafsim.model.errors import Position

LEFT_OUT = "Left out, with no bearing on a replay"

_NAMES_SHOWN = 30


class Notes:
    def __init__(self) -> None:
        self._places: dict[str, list[Position]] = {}
        self._lists: dict[str, dict[str, None]] = {}

    def add(self, remark: str, position: Position | None = None) -> None:
        self._places.setdefault(remark, []).extend([position] if position else [])

    def add_name(self, heading: str, name: str) -> None:
        self._lists.setdefault(heading, {})[name] = None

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
