"""Counts the exchanges of a recording that lack a part which rules inspect."""

from dataclasses import dataclass
from typing import Self

from wafsim.model.exchange import FULLY_RECORDED, Exchange, Headers, Mark, Provenance, find_header
from wafsim.model.recording import Gap
from wafsim.traffic.reading import Remedies

_REMEDIES: dict[tuple[str, Mark], str] = {
    ("body", "absent"): "body",
    ("body", "truncated"): "cut_body",
    ("header:cookie", "absent"): "cookies",
    ("headers", "absent"): "headers",
    ("response.body", "absent"): "responses",
}
_MAX_SHAPES = 1000

_Lack = tuple[tuple[str, Mark], ...]


@dataclass(slots=True)
class _Count:
    requests: int = 0


class GapTally:
    def __init__(self) -> None:
        self._unanswered = 0
        # Nearly all lines of a log lack the same parts, and many are like the one before.
        self._by_lack: dict[_Lack, _Count] = {}
        self._by_shape: dict[tuple[int, bool, bool], tuple[_Count, Provenance]] = {}
        self._last: tuple[Provenance, Headers, bool, _Count] | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_by_shape": {}, "_last": None}

    def add(self, exchange: Exchange) -> None:
        marks, headers, last = exchange.provenance, exchange.headers, self._last
        is_unanswered = exchange.response is None
        if marks is FULLY_RECORDED:
            self._unanswered += is_unanswered
            return
        if last and last[1] is headers and last[0] is marks and last[2] is is_unanswered:
            last[3].requests += 1
            return
        has_cookie = bool(marks.absent) and find_header(headers, b"cookie") is not None
        shape = id(marks), has_cookie, is_unanswered
        if known := self._by_shape.get(shape):
            count = known[0]
        else:
            lack = tuple((part, mark) for part, mark in _REMEDIES if exchange.mark(part) == mark)
            count = self._by_lack.setdefault(lack, _Count())
            if len(self._by_shape) >= _MAX_SHAPES:
                self._by_shape.clear()
            # Kept, so that no other gets its id.
            self._by_shape[shape] = count, marks
        count.requests += 1
        self._last = marks, headers, is_unanswered, count

    def absorb(self, other: Self) -> None:
        for lack, count in other._by_lack.items():
            self._by_lack.setdefault(lack, _Count()).requests += count.requests
        self._unanswered += other._unanswered

    def gaps(self, remedies: Remedies) -> list[Gap]:
        totals = {
            kind: sum(count.requests for lack, count in self._by_lack.items() if kind in lack)
            for kind in _REMEDIES
        }
        # Where no setting would record it, as in a trace, a response was left out on purpose.
        totals["response.body", "absent"] += self._unanswered if remedies.responses else 0
        return [
            Gap(*kind, total, getattr(remedies, _REMEDIES[kind]))
            for kind, total in totals.items()
            if total
        ]
