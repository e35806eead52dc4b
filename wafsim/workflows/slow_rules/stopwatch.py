"""Times an operator's searches of one value."""

import sys
import time
from collections.abc import Callable
from enum import Flag, auto
from functools import cache
from typing import NamedTuple

from wafsim.engines.native import regex
from wafsim.engines.native.operators.identifiers import CHECKS, first_valid
from wafsim.workflows.slow_rules.subject import Subject

Clock = Callable[[], int]

# Windows counts processor time in steps of 16 ms.
PROCESSOR_TIME: Clock = time.perf_counter_ns if sys.platform == "win32" else time.thread_time_ns

# Ends any open quote or comment, so that more can follow a pattern.
_CLOSING = b"\\E(?x)\n"
# PCRE2 knows of no required byte in a pattern that may accept early.
_WITHOUT_REQUIRED_BYTE = b"(*ACCEPT)"
# An empty alternative ends a search at its first start. Anchoring would change the JIT's code.
_ONE_START = b"|"
_IDLE_ROUNDS = _FEW = 10


class Mode(Flag):
    """PCRE2 treats long values otherwise than short ones. These do the same to a short one."""

    REAL = 0
    # A value without the pattern's last literal is searched only if it is very long.
    UNCHECKED = auto()
    # A value that outgrows the JIT's stack is searched again by the interpreter.
    INTERPRETED = auto()
    # That second search is left out, and only reported.
    JIT_ONLY = auto()


class Reading(NamedTuple):
    """A search that is `out_of_memory` would have gone on in a server."""

    ns: int
    matched: bool = False
    gave_up: bool = False
    outgrew_jit: bool = False
    out_of_memory: bool = False

    @property
    def is_cut_short(self) -> bool:
        return self.gave_up or self.out_of_memory


Stopwatch = Callable[[bytes], Reading]
Limits = tuple[int, ...]


class _TimedRegex(regex.Regex):
    """Notes the time of each search, so that the Python between them does not count."""

    clock = staticmethod(PROCESSOR_TIME)
    idle_ns = 0
    times: list[int]

    def search(
        self, subject: bytes, offset: int = 0, options: int = 0
    ) -> list[regex.Span | None] | None:
        start = self.clock()
        try:
            return super().search(subject, offset, options)
        finally:
            self.times.append(self.clock() - start)


class Stopwatches:
    """Without `limits`, PCRE2's own hold."""

    def __init__(self, subject: Subject, clock: Clock = PROCESSOR_TIME) -> None:
        self._subject, self._clock = subject, clock
        self._compiled = cache(self._compile)

    def whole(self, limits: Limits = (), mode: Mode = Mode.REAL) -> Stopwatch:
        """For all the searches that the operator makes."""
        pattern, operator = self._compiled(limits, mode, b""), self._subject.operator

        def run(value: bytes) -> object:
            if operator in CHECKS:
                return first_valid(pattern, CHECKS[operator], value)
            return pattern.search(value) if operator == "rx" else [*pattern.search_all(value)]

        return lambda value: _read(pattern, lambda: run(value))

    def one_start(self, limits: Limits, mode: Mode, value: bytes, offset: int) -> Reading:
        pattern = self._compiled(limits, mode, _ONE_START)
        return _read(pattern, lambda: pattern.search(value, offset))

    def _compile(self, limits: Limits, mode: Mode, ending: bytes) -> _TimedRegex:
        text = b"(*NO_JIT)" * (Mode.INTERPRETED in mode) + self._subject.pattern
        if ending := ending or _WITHOUT_REQUIRED_BYTE * (Mode.UNCHECKED in mode):
            text += _CLOSING + ending
        pattern = _TimedRegex(text, regex.line_flags(self._subject.dialect), *limits)
        pattern.clock, pattern.falls_back = self._clock, Mode.JIT_ONLY not in mode
        idle = (_read(pattern, lambda: pattern.search(b"")) for _ in range(_IDLE_ROUNDS))
        pattern.idle_ns = min(each.ns for each in idle)
        return pattern


def _read(pattern: _TimedRegex, search: Callable[[], object]) -> Reading:
    pattern.times, pattern.outgrew_jit = [], False
    matched = gave_up = out_of_memory = False
    try:
        matched = bool(search())
    except regex.RegexMemoryError:
        out_of_memory = True
    except regex.RegexLimitError:
        gave_up = True
    # Of many searches, the quickest shows what a call from Python costs.
    call_ns = min(pattern.times) if pattern.times[_FEW:] else pattern.idle_ns
    ns = sum(max(each - call_ns, 0) for each in pattern.times)
    return Reading(max(ns, 1), matched, gave_up, pattern.outgrew_jit, out_of_memory)
