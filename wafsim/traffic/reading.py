"""What a reader reports while it works on one file: skipped records and notes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from wafsim.model.errors import Position, WafsimError
from wafsim.model.read_options import DEFAULTS, ReadOptions
from wafsim.model.recording import Recording, Skipped
from wafsim.traffic import limits

_OTHER_REASONS = "other reasons"


@dataclass(frozen=True, slots=True)
class Remedies:
    """How to record what a format lacks: each a sentence that names the setting, or empty."""

    body: str = ""
    cut_body: str = ""
    cookies: str = ""
    headers: str = ""
    responses: str = ""


class HeldSkip(NamedTuple):
    """It came after so many `requests`."""

    reason: str
    position: Position
    kind: str
    requests: int


class Reading:
    """A reader sets `remedies`; the summary gives those for the parts that exchanges lacked.

    They are None for requests that were written by hand, and so lack nothing.

    While `held` is a list, skips only go there: what one means depends on those before it, and
    these may still be with a worker.
    """

    def __init__(self, path: str, options: ReadOptions = DEFAULTS) -> None:
        self.path = path
        self.options = options
        self.remedies: Remedies | None = Remedies()
        self.bytes_read = 0
        # Of the compressed file at hand, which is read far ahead.
        self.bytes_expanded = 0
        self.recording = Recording(path, "unknown")
        self.why_empty = "it holds no records"
        self.held: list[HeldSkip] | None = None
        self._names: dict[str, dict[str, None]] = {}
        self._skips: dict[str, Skipped] = {}
        self._skips_in_a_row = self._requests_at_last_skip = 0
        self._counts: Counter[tuple[str, bool]] = Counter()

    def error(self, cause: str) -> WafsimError:
        return WafsimError(cause, Position(self.path))

    def skip(self, reason: str, position: Position | None = None, *, kind: str = "") -> None:
        """Count a record that is passed over. Without a position, the file as a whole is meant.

        Reasons of one `kind` are counted together, under the words of the first.
        """
        skip = HeldSkip(reason, position or Position(self.path), kind, self.recording.requests)
        if self.held is None:
            self.count_skip(*skip)
        else:
            self.held.append(skip)

    def count_skip(self, reason: str, position: Position, kind: str, requests: int) -> None:
        if self.options.strict:
            raise WafsimError(reason, position)
        if self._requests_at_last_skip != requests:
            self._requests_at_last_skip, self._skips_in_a_row = requests, 0
        self._skips_in_a_row += 1
        if self._skips_in_a_row > limits.MAX_SKIPS_IN_A_ROW:
            cause = f"gave up after {limits.MAX_SKIPS_IN_A_ROW:,} records without a request"
            raise WafsimError(f"{cause}: {reason}", position)
        kind = kind or reason
        if kind not in self._skips and len(self._skips) >= limits.MAX_SKIP_REASONS:
            kind = reason = _OTHER_REASONS
        skipped = self._skips.get(kind)
        if skipped is None:
            self._skips[kind] = Skipped(reason, position)
            self.recording.skips.append(self._skips[kind])
            return
        skipped.count += 1
        if position.number < skipped.first.number:
            skipped.first = position

    def note(self, sentence: str) -> None:
        if sentence not in self.recording.notes:
            self.recording.notes.append(sentence)

    def note_names(self, sentence: str, names: Iterable[str]) -> None:
        """Add to the list in a note. `sentence` has `{}` where the list goes."""
        listed = self._names.setdefault(sentence, {})
        listed.update(dict.fromkeys(names))
        if listed:
            self.note(sentence)

    def count(self, sentence: str, *, warns: bool = False) -> None:
        """Add one to the figure in a note or warning. `sentence` has `{}` where the figure goes."""
        self._counts[sentence, warns] += 1

    def absorb(self, later: Self, shift: int) -> None:
        """Adds the reading of the next lines, which held its skips. Their numbers need `shift`."""
        recording = self.recording
        for reason, position, kind, requests in later.held or ():
            position = replace(position, number=position.number + shift)
            self.count_skip(reason, position, kind, recording.requests + requests)
        recording.requests += later.recording.requests
        recording.left_out += later.recording.left_out
        for sentence in later.recording.notes:
            self.note(sentence)
        for sentence, names in later._names.items():
            self.note_names(sentence, names)
        self._counts.update(later._counts)
        self.why_empty = later.why_empty
        if later.recording.requests:
            self.remedies = later.remedies

    def finish(self) -> None:
        self.recording.notes[:] = [
            note.format(", ".join(self._names[note])) if note in self._names else note
            for note in self.recording.notes
        ]
        for (sentence, warns), count in self._counts.items():
            self.recording.counts[sentence] = count
            (self.recording.warnings.append if warns else self.note)(sentence.format(f"{count:,}"))

    def no_requests(self) -> WafsimError:
        """The error for a file that gave nothing, with the commonest reasons."""
        skips = sorted(self.recording.skips, key=lambda skip: -skip.count)[:3]
        if not skips:
            return self.error(f"no requests: {self.why_empty}")
        reasons = "; ".join(f"{skip.reason} ({skip.count:,} skipped)" for skip in skips)
        return WafsimError(f"no requests: {reasons}", skips[0].first)
