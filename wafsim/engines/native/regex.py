"""PCRE2 on bytes, with JIT and limits.

The `pcre2` package's public `compile` forces ALT_BSUX, which misreads `\\x{bc}`, so the layer below
it is used. Compiled patterns must not be pickled: that goes through the public `compile` again.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

from pcre2 import _cy

from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import Dialect

CASELESS = 0x8
DOLLAR_ENDONLY = 0x10
DOTALL = 0x20
MULTILINE = 0x400
VERSION: str = _cy.__libpcre2_version__

_FORCED_BY_PACKAGE = 0x2 | 0x100000  # ALT_BSUX, NEVER_BACKSLASH_C
_NO_JIT = 0x2000
_NOT_EMPTY_HERE = 0x8 | 0x80000000  # NOTEMPTY_ATSTART, ANCHORED
_JIT_STACK_LIMIT = -46
_STEP_LIMITS = (-47, -53)  # match, depth
_HEAP_LIMIT = -63
_HEAP_LIMIT_KIB = 256 * 1024
_LARGEST_LIMIT = 4_000_000_000
_ESCAPE = re.compile(rb"\\(?:Q.*?(?:\\E|\Z)|(?P<bare>x(?![0-9A-Fa-f{]))|c?.)", re.DOTALL)
_CONTEXT = _cy.create_match_context()


def line_flags(dialect: Dialect) -> int:
    """How `.`, `^` and `$` treat a line break."""
    return DOTALL | (MULTILINE if dialect.multiline_regex else DOLLAR_ENDONLY)


Span = tuple[int, int]


class RegexLimitError(Exception):
    """The pattern gave up before it had an answer."""


class RegexMemoryError(RegexLimitError):
    """The limit was wafsim's own, which the servers do not have."""


def check_pattern(pattern: bytes) -> None:
    """Raises what `Regex` would, without the time that JIT takes."""
    _compile(b"", pattern, 0)


def _compile(prefix: bytes, pattern: bytes, flags: int) -> Any:
    try:
        return _cy.compile(prefix + _ESCAPE.sub(_with_digits, pattern), flags, _FORCED_BY_PACKAGE)
    except _cy.PatternError as error:
        cause = error.msg.partition("; ")[2]
        offset = max(0, error.pos - len(prefix))
        raise WafsimError(f"bad regular expression at offset {offset}: {cause}") from None


def _with_digits(escape: re.Match[bytes]) -> bytes:
    """A bare `\\x` is NUL in the servers' PCRE, and an error in the newer one used here."""
    return rb"\x00" if escape["bare"] else escape[0]


class Regex:
    """A search that outgrows the JIT's stack sets `outgrew_jit`. It is then interpreted, or without
    `falls_back` finds nothing.
    """

    falls_back = True
    outgrew_jit = False

    def __init__(
        self,
        pattern: bytes,
        flags: int,
        match_limit: int | None = None,
        depth_limit: int | None = None,
    ) -> None:
        limits = {b"HEAP": _HEAP_LIMIT_KIB, b"MATCH": match_limit, b"DEPTH": depth_limit}
        prefix = b"".join(
            b"(*LIMIT_%s=%d)" % (name, min(limit, _LARGEST_LIMIT))
            for name, limit in limits.items()
            if limit
        )
        self._code = _compile(prefix, pattern, flags)
        try:
            _cy.jit_compile(self._code)
        except _cy.LibraryError:
            self.uses_jit = False
        else:
            self.uses_jit = True
        self._groups = range(_cy.pattern_capture_count(self._code) + 1)

    def search(self, subject: bytes, offset: int = 0, options: int = 0) -> list[Span | None] | None:
        """The spans of the match and its groups, up to the last group that took part."""
        try:
            data = _cy.match(self._code, subject, len(subject), offset, _CONTEXT, options)[0]
        except _cy.LibraryError as error:
            data = self._after_error(error.code, subject, offset, options | _NO_JIT)
        if data is None:
            return None
        spans = [_cy.match_substring_span_bynumber(data, subject, group) for group in self._groups]
        while spans[-1][0] < 0:
            spans.pop()
        return [span if span[0] >= 0 else None for span in spans]

    def may_match(self, subjects: Sequence[bytes]) -> list[object]:
        """For each, something false if `search` surely finds nothing. It takes half the time."""
        each = repeat(self._code), subjects, map(len, subjects), repeat(0), repeat(_CONTEXT)
        try:
            return list(map(itemgetter(0), map(_cy.match, *each)))
        except _cy.LibraryError:
            return [True] * len(subjects)

    def search_all(self, subject: bytes) -> Iterator[list[Span | None]]:
        """As libmodsecurity goes on: after an empty match, from where that search began."""
        offset = options = 0
        while offset <= len(subject):
            spans = self.search(subject, offset, options)
            if spans and spans[0]:
                yield spans
                start, end = spans[0]
                if end > start or options:
                    offset, options = max(end, offset + 1), 0
                else:
                    options = _NOT_EMPTY_HERE
            elif options:
                offset, options = offset + 1, 0
            else:
                return

    def _after_error(self, code: int, subject: bytes, offset: int, options: int) -> object:
        self.outgrew_jit |= code == _JIT_STACK_LIMIT
        if code == _JIT_STACK_LIMIT and self.falls_back:
            try:
                return _cy.match(self._code, subject, len(subject), offset, _CONTEXT, options)[0]
            except _cy.LibraryError as error:
                code = error.code
        if code in _STEP_LIMITS:
            raise RegexLimitError
        if code == _HEAP_LIMIT:
            raise RegexMemoryError
        # Such as invalid UTF-8 under (*UTF), which both versions take as no match.
        return None
