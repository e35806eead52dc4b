"""Times regular expressions, whose work no count predicts, and gauges this machine's speed."""

import time
from contextlib import suppress
from functools import cache

from wafsim.engines.native import regex
from wafsim.engines.native.operators.patterns import compile_pattern
from wafsim.seclang.ruleset import RuleSet

LONG_SEARCH_NS = 50_000

_MOST_REMEMBERED = 100_000
_LONGEST_REMEMBERED = 256
_GAUGE_EVERY_NS = 20_000_000
_GAUGE_ROUNDS = 3
_IDLE_ROUNDS = 20
_TRIES = 3


@cache
def _yardstick_pattern() -> bytes:
    endings = (b"[0-9]+", b"(?:x|y)*", b"[a-f]{2}", b"$", b"")
    return b"|".join(b"%x" % (n * 2654435761 % 2**24) + endings[n % 5] for n in range(300))


def yardstick_ns(rounds: int) -> int:
    """The best time of a fixed job: PCRE2 compiling one pattern.

    Like the library it is branchy C that allocates, and it is the same build on every machine.
    """
    pattern, times = _yardstick_pattern(), []
    for _ in range(rounds):
        start = time.perf_counter_ns()
        regex.check_pattern(pattern)
        times.append(time.perf_counter_ns() - start)
    return min(times)


class RegexTimer:
    """Gives times as on a machine whose yardstick is `reference_ns`, however busy this one is."""

    def __init__(self, ruleset: RuleSet, reference_ns: int) -> None:
        self._ruleset = ruleset
        self._reference_ns = reference_ns
        self._patterns: dict[bytes, regex.Regex] = {}
        self._known: dict[tuple[bytes, bytes], int] = {}
        self._idle = regex.Regex(b"x", 0)
        self._next_gauge_at = 0

    def time(self, pattern: bytes, subject: bytes, at_most_ns: int) -> int:
        """`at_most_ns` is what the same search just took. A pause is unlikely to fall in both."""
        known = self._known.get((pattern, subject))
        if known is not None:
            return known
        if pattern not in self._patterns:
            self._patterns[pattern] = compile_pattern(pattern, self._ruleset)
        if time.perf_counter_ns() >= self._next_gauge_at:
            self._gauge()
        elapsed = at_most_ns
        # What is remembered counts many times over, so it must not be a slow first call.
        for _ in range(_TRIES):
            elapsed = min(elapsed, _elapsed(self._patterns[pattern], subject))
            if elapsed > LONG_SEARCH_NS:
                break
        ns = round(max(elapsed - self._call_ns, 0) * self._scale)
        if len(subject) <= _LONGEST_REMEMBERED:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            self._known[pattern, subject] = ns
        return ns

    def _gauge(self) -> None:
        self._scale = self._reference_ns / yardstick_ns(_GAUGE_ROUNDS)
        self._call_ns = min(_elapsed(self._idle, b"") for _ in range(_IDLE_ROUNDS))
        self._next_gauge_at = time.perf_counter_ns() + _GAUGE_EVERY_NS


def _elapsed(pattern: regex.Regex, subject: bytes) -> int:
    with suppress(regex.RegexLimitError):
        start = time.perf_counter_ns()
        pattern.search(subject)
    return time.perf_counter_ns() - start
