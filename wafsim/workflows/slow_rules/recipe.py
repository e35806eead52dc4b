"""An input of any length."""

from typing import NamedTuple


class Recipe(NamedTuple):
    prefix: bytes
    pump: bytes
    suffix: bytes = b""

    def text(self, count: int) -> bytes:
        return self.prefix + self.pump * count + self.suffix

    def length(self, count: int) -> int:
        return len(self.prefix) + len(self.pump) * count + len(self.suffix)

    def most_within(self, length: int) -> int:
        """How often the pump fits."""
        return (length - self.length(0)) // len(self.pump)
