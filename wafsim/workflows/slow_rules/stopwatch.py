"""Times an operator's searches of one value."""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from wafsim.engines.native import regex
from wafsim.engines.native.operators.identifiers import CHECKS, first_valid
from wafsim.workflows.slow_rules.subject import Subject

Clock = Callable[[], int]

# Windows counts processor time in steps of 16 ms.
PROCESSOR_TIME: Clock = time.perf_counter_ns if sys.platform == "win32" else time.thread_time_ns

# PCRE2 does not search a value that lacks the pattern's last literal, but it looks for that only in
# values up to some length. It has no such literal for a pattern that may accept anywhere.
_WITHOUT_REQUIRED_BYTE = b"\\E(?x)\n(*ACCEPT)"
_IDLE_ROUNDS = 20


class Reading(NamedTuple):
    """A search that is `out_of_memory` says nothing about a server, which would have gone on."""

    ns: int
    matched: bool = False
    gave_up: bool = False
    interpreted: bool = False
    out_of_memory: bool = False


Stopwatch = Callable[[bytes], Reading]


class _TimedRegex(regex.Regex):
    """Adds up its searches, so that the Python between them does not count."""

    clock = staticmethod(PROCESSOR_TIME)
    spent_ns = idle_ns = 0

    def search(
        self, subject: bytes, offset: int = 0, options: int = 0
    ) -> list[regex.Span | None] | None:
        start = self.clock()
        try:
            return super().search(subject, offset, options)
        finally:
            self.spent_ns += max(self.clock() - start - self.idle_ns, 0)


class Stopwatches:
    """Each compiles the pattern in another way."""

    def __init__(self, subject: Subject, clock: Clock = PROCESSOR_TIME) -> None:
        self._subject, self._clock = subject, clock

    def whole(self, limits: tuple[int, ...] = (), always_searches: bool = False) -> Stopwatch:
        """As the engine runs it. With `always_searches`, as it runs on the longest values."""
        pattern = self._compiled(limits, 0, always_searches)
        operator = self._subject.operator

        def run(value: bytes) -> object:
            if operator in CHECKS:
                return first_valid(pattern, CHECKS[operator], value)
            return pattern.search(value) if operator == "rx" else [*pattern.search_all(value)]

        return lambda value: _read(pattern, lambda: run(value))

    def one_start(
        self, limits: tuple[int, ...], always_searches: bool = False
    ) -> Callable[[bytes, int], Reading]:
        """The match limit holds for each start, so one start tells whether it is reached."""
        pattern = self._compiled(limits, regex.ANCHORED, always_searches)
        return lambda value, offset: _read(pattern, lambda: pattern.search(value, offset))

    def _compiled(self, limits: tuple[int, ...], flags: int, always_searches: bool) -> _TimedRegex:
        text = self._subject.pattern + _WITHOUT_REQUIRED_BYTE * always_searches
        pattern = _TimedRegex(text, flags | regex.line_flags(self._subject.dialect), *limits)
        pattern.clock = self._clock
        idle = (_read(pattern, lambda: pattern.search(b"")) for _ in range(_IDLE_ROUNDS))
        pattern.idle_ns = min((each.ns for each in idle if not each.gave_up), default=0)
        return pattern


def _read(pattern: _TimedRegex, search: Callable[[], object]) -> Reading:
    pattern.spent_ns = pattern.fallbacks = 0
    matched = gave_up = out_of_memory = False
    try:
        matched = bool(search())
    except regex.RegexMemoryError:
        out_of_memory = True
    except regex.RegexLimitError:
        gave_up = True
    return Reading(max(pattern.spent_ns, 1), matched, gave_up, pattern.fallbacks > 0, out_of_memory)
