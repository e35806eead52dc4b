"""Where in a request a value came from, judged by its text, since scripts pass on bare strings."""

from collections.abc import Iterable
from functools import cached_property
from urllib.parse import unquote_to_bytes

from wafsim.engines.connection import Connection
from wafsim.model.exchange import Exchange, Mark, header_part


class RequestText:
    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange

    @property
    def client(self) -> bytes:
        return Connection.of(self.exchange).client

    def holds(self, lower_case: bytes) -> bool:
        return lower_case in self._whole

    def part_with(self, value: bytes) -> str | None:
        """The part that equals the value, or else the first that contains it."""
        wanted = value.lower()
        equal = (part for part, text in self._parts if wanted == text)
        containing = (part for part, text in self._parts if wanted in text)
        return (next(equal, None) or next(containing, None)) if wanted else None

    def doubt(self, parts: Iterable[str]) -> Mark:
        marks = map(self.exchange.mark, sorted(parts))
        return next((mark for mark in marks if mark != "recorded"), "recorded")

    @cached_property
    def _parts(self) -> list[tuple[str, bytes]]:
        exchange = self.exchange
        parts = [
            ("uri", exchange.uri),
            ("body", exchange.body),
            *((header_part(name), value) for name, value in exchange.headers),
            ("method", exchange.method),
            ("client", self.client),
        ]
        return [
            (part, form.lower())
            for part, text in parts
            for form in dict.fromkeys((text, unquote_to_bytes(text.replace(b"+", b" "))))
        ]

    @cached_property
    def _whole(self) -> bytes:
        names = (name.lower() for name, _ in self.exchange.headers)
        return b"\n".join([*names, *(text for _, text in self._parts)])
