"""Rewrites the patterns that JavaScript or Java take, and jsonschema-rs does not."""

import re

from wafsim.engines.openapi.schemas.library import pattern_schema

_PIECE = re.compile(
    r"(?P<set>\[\^?(?:\\.|[^\\\]])*+\])|\\Q(?P<quoted>.*?)(?:\\E|\Z)|\\[pPux]\{[^{}]*+\}|\\."
    r"|\{[0-9]++(?:,[0-9]*+)?\}|(?P<brace>[{}])",
    re.DOTALL,
)
_MEMBER = re.compile(r"\\[pP]\{[^{}]*+\}|\\.|.", re.DOTALL)
_CLASS = re.compile(r"\\(?:[dDsSwW]|[pP]\{.*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:([<>])|.)", re.DOTALL)
_OUTSIDE_SETS = {r"\Z": "$", r"\h": r"[ \t]", "[^]": r"[\s\S]", "[]": r"[^\s\S]"}


def usable_pattern(pattern: str) -> str | None:
    """The pattern or its equal, or None if the library takes neither."""
    # To the library alone, \< and \> are the edges of a word.
    pattern = _ESCAPE.sub(lambda escape: escape[1] or escape[0], pattern)
    if pattern_schema(pattern):
        return pattern
    rewritten = _PIECE.sub(_rewritten, pattern)
    return rewritten if pattern_schema(rewritten) else None


def _rewritten(piece: re.Match[str]) -> str:
    if piece[0] in _OUTSIDE_SETS:
        return _OUTSIDE_SETS[piece[0]]
    if piece["set"]:
        return _with_literal_hyphens(piece["set"])
    if piece["quoted"] is not None:
        return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", piece["quoted"])
    return "\\" + piece[0] if piece["brace"] else piece[0]


def _with_literal_hyphens(character_set: str) -> str:
    r"""Beside a class, as in `[\w-.]`, a hyphen makes no range."""
    members = _MEMBER.findall(character_set)
    for index, member in enumerate(members):
        if member == "-" and any(_CLASS.fullmatch(members[index + side]) for side in (-1, 1)):
            members[index] = r"\-"
    return "".join(members)
