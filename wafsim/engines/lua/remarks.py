"""What scripts give cause to say, until it is taken. Their text can come from traffic."""

from wafsim.engines.lua.limits import MAX_REMARKS
from wafsim.model.display import printable

_LONGEST = 500


class Remarks:
    def __init__(self) -> None:
        self._sentences: dict[str, None] = {}

    def add(self, sentence: str | bytes) -> None:
        if len(self._sentences) < MAX_REMARKS:
            self._sentences[printable(sentence[:_LONGEST])] = None

    def take(self) -> tuple[str, ...]:
        taken, self._sentences = tuple(self._sentences), {}
        return taken
