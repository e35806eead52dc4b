"""Keeps traffic out of what is said about a script: it can be secret, and would split groups."""

import re
from functools import cache
from pathlib import Path

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.profile.origins import RequestText
from wafsim.model.display import MASK

_WORD = re.compile(rb"[a-z0-9]{4,}")
_ANY_CASE_WORD = re.compile(_WORD.pattern.decode(), re.IGNORECASE | re.ASCII)


def is_from_traffic(text: bytes, request: RequestText, access: FileAccess) -> bool:
    """Such as a multipart boundary, or a token that is looked up in a list."""
    words = _WORD.findall(text.lower())
    return text == request.client or any(_is_sent(word, request, access) for word in words)


def without_traffic(sentence: str, request: RequestText, access: FileAccess) -> str:
    def masked(found: re.Match[str]) -> str:
        word = found[0].lower().encode()
        return MASK if _is_sent(word, request, access) and word not in _own_words() else found[0]

    return _ANY_CASE_WORD.sub(masked, sentence)


def _is_sent(word: bytes, request: RequestText, access: FileAccess) -> bool:
    # A script may number its patterns as it builds them.
    stem = word.rstrip(b"0123456789") or word
    return request.holds(word) and not access.holds(stem)


@cache
def _own_words() -> frozenset[bytes]:
    """Those of which wafsim's messages on scripts are made."""
    package = Path(__file__).parent.parent
    files = (*package.rglob("*.lua"), *package.rglob("*.py"))
    return frozenset(word for file in files for word in _WORD.findall(file.read_bytes().lower()))
