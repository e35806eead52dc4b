"""Counts the exchanges of a recording that lack a part which rules inspect."""

from collections import Counter
from typing import Self

from wafsim.model.exchange import FULLY_RECORDED, Exchange, Mark, Provenance, find_header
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


class GapTally:
    def __init__(self) -> None:
        self._counts: Counter[tuple[tuple[str, Mark], ...]] = Counter()
        self._unanswered = 0
        # Nearly all lines of a log lack the same parts.
        self._by_shape: dict[tuple[Provenance, bool, bool], tuple[tuple[str, Mark], ...]] = {}

    def add(self, exchange: Exchange) -> None:
        marks = exchange.provenance
        if marks is FULLY_RECORDED:
            self._unanswered += exchange.response is None
            return
        has_cookie = bool(marks.absent) and find_header(exchange.headers, b"cookie") is not None
        shape = marks, has_cookie, exchange.response is None
        lacking = self._by_shape.get(shape)
        if lacking is None:
            lacking = tuple((part, mark) for part, mark in _REMEDIES if exchange.mark(part) == mark)
            if len(self._by_shape) < _MAX_SHAPES:
                self._by_shape[shape] = lacking
        self._counts[lacking] += 1

    def absorb(self, other: Self) -> None:
        self._counts.update(other._counts)
        self._unanswered += other._unanswered

    def gaps(self, remedies: Remedies) -> list[Gap]:
        totals = {
            kind: sum(count for lacking, count in self._counts.items() if kind in lacking)
            for kind in _REMEDIES
        }
        # Where no setting would record it, as in a trace, a response was left out on purpose.
        totals["response.body", "absent"] += self._unanswered if remedies.responses else 0
        return [
            Gap(*kind, total, getattr(remedies, _REMEDIES[kind]))
            for kind, total in totals.items()
            if total
        ]
