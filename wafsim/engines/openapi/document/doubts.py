"""What is wrong with a document, though not so wrong that it cannot be used."""

from wafsim.model.display import counted, printable
from wafsim.model.errors import Position

_MOST_SENTENCES = 30


class Doubts:
    def __init__(self) -> None:
        self._places: dict[str, dict[Position, None]] = {}

    def add(self, position: Position, cause: str) -> None:
        self._places.setdefault(cause, {})[position] = None

    def sentences(self) -> tuple[str, ...]:
        sentences = []
        for cause, places in self._places.items():
            more = f" (and in {counted(len(places) - 1, 'more place')})" if len(places) > 1 else ""
            sentences.append(printable(f"{next(iter(places))}: {cause}{more}."))
        if (rest := len(sentences) - _MOST_SENTENCES) > 0:
            sentences[_MOST_SENTENCES:] = [f"The document has {counted(rest, 'more such flaw')}."]
        return tuple(sentences)
