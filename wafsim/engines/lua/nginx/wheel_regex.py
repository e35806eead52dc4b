"""`ngx.re` on the `pcre2` package, for `re/wheel.lua`.

Only compiling and `run` count as a server's time, so a match is prepared, run and read apart.
"""

import re
from array import array
from functools import lru_cache
from typing import Any

from pcre2 import _cy

_FORCED_BY_PACKAGE = 0x2 | 0x20000 | 0x100000  # ALT_BSUX, UCP, NEVER_BACKSLASH_C
_DUPLICATE_NAMES, _NO_JIT = 0x40, 0x2000
_NO_MATCH, _JIT_STACK_LIMIT = -1, -46
_HEAP_LIMIT = b"(*LIMIT_HEAP=%d)" % (256 * 1024)
_KEPT = 4096
_GROUP_NAME = re.compile(rb"\(\?(?:P?<|')([A-Za-z_]\w*)(?=[>'])")
_CONTEXT = _cy.create_match_context()


def version() -> bytes:
    return str(_cy.__libpcre2_version__).encode()


def _compile(pattern: bytes, flags: int, jit: bool) -> Any:
    code = _cy.compile(_HEAP_LIMIT + pattern, flags, _FORCED_BY_PACKAGE & ~flags)
    if jit:
        try:
            _cy.jit_compile(code)
        except _cy.LibraryError:
            return code
    return code


_compiled = lru_cache(_KEPT)(_compile)


def compile_pattern(pattern: bytes, flags: int, jit: bool) -> int | tuple[None, int, bytes, int]:
    """The number of groups; or the error's code, wording and offset."""
    try:
        return int(_cy.pattern_capture_count(_compile(pattern, flags, jit)))
    except _cy.PatternError as error:
        wording = error.msg.partition("; ")[2].encode()
        return None, error.code, wording, max(0, error.pos - len(_HEAP_LIMIT))


@lru_cache(_KEPT)
def group_names(pattern: bytes, flags: int) -> bytes:
    """Each name and its group, in the order of the groups, with spaces between."""
    groups = {
        (number, name.encode())
        for name, number in _cy.pattern_name_dict(_compiled(pattern, flags, False)).items()
    }
    # The package tells one group for each name, so each use of a name is renamed in turn.
    for found in _GROUP_NAME.finditer(pattern) if flags & _DUPLICATE_NAMES else ():
        renamed = pattern[: found.start(1)] + b"wafsim_" + pattern[found.end(1) :]
        try:
            number = _cy.pattern_name_dict(_compile(renamed, flags, False)).get("wafsim_")
        except _cy.PatternError:
            continue
        if number:
            groups.add((number, found[1]))
    return b" ".join(b"%s %d" % (name, number) for number, name in sorted(groups))


class Matcher:
    def __init__(self) -> None:
        self._arguments: tuple[Any, ...] = ()
        self._found: Any = None

    def prepare(
        self, pattern: bytes, flags: int, jit: bool, subject: bytes, offset: int, options: int
    ) -> None:
        code = _compiled(pattern, flags, jit)
        self._arguments = (code, subject, len(subject), offset, _CONTEXT, options)

    def run(self) -> None:
        try:
            self._found = _cy.match(*self._arguments)[0]
        except _cy.LibraryError as error:
            self._found = error.code

    def result(self, has_large_stack: bool) -> int | tuple[int, bytes]:
        """What pcre2_match returns, and after a match the offsets, as 32-bit integers."""
        code, subject, *rest, options = self._arguments
        if self._found == _JIT_STACK_LIMIT and has_large_stack:
            # The package's JIT stack cannot grow.
            self._arguments = (code, subject, *rest, options | _NO_JIT)
            self.run()
        if self._found is None or isinstance(self._found, int):
            return self._found or _NO_MATCH
        groups = range(_cy.pattern_capture_count(code) + 1)
        spans = [_cy.match_substring_span_bynumber(self._found, subject, each) for each in groups]
        while len(spans) > 1 and spans[-1][0] < 0:
            spans.pop()
        return len(spans), array("i", [offset for span in spans for offset in span]).tobytes()
