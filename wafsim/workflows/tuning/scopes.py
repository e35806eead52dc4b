"""The paths on which an exclusion holds.

A scope tests the URI as it was sent, from its first byte. So it does not depend on how the server
decodes a path, and no other spelling, of this path or of another, gains anything.
"""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote_to_bytes

from wafsim.model.paths import IDENTIFIERS, Segment, path_segments, split_uri
from wafsim.workflows.tuning.escaping import comment_word, literal

MAX_PATH_BYTES = 1024
ANY_NAME = "{name}"
ANY_QUERY = r"(?:\?|\z)"

# It cannot start with a dot, and so is never `..`.
_NAME = "[A-Za-z0-9_~-][A-Za-z0-9_.~-]*+"
_PLACEHOLDERS = {**IDENTIFIERS, ANY_NAME: _NAME}
_AUTHORITY = r"(?:https?://[A-Za-z0-9.:-]++)?"
_ODD_PATH = re.compile(rb"[\x00-\x1f\x7f]|(?:^|[/\\])\.\.(?:[/\\;]|\Z)")


@dataclass(frozen=True, slots=True)
class Scope:
    """With `and_below`, further plain segments may follow; without segments, any path may.

    With `absolute`, the URI may start with a scheme and a host, as a proxy's clients send it.
    """

    segments: tuple[Segment, ...]
    and_below: bool = False
    absolute: bool = False

    @classmethod
    def of(cls, uri: bytes, is_literal: bool = False) -> Self:
        authority, path, _ = split_uri(uri)
        segments = tuple(path.split(b"/")) if is_literal else path_segments(uri)
        return cls(segments, absolute=bool(authority))

    @property
    def is_everywhere(self) -> bool:
        return not self.segments

    @property
    def title(self) -> str:
        """Plain ASCII, fit for a comment."""
        words = [each if isinstance(each, str) else _word(each) for each in self.segments]
        return "/".join(words) + "/..." * self.and_below if words else "every path"

    @property
    def breadth(self) -> tuple[bool, int, int]:
        """A scope that covers another does not have less."""
        depth = -len(self.segments) if self.and_below else 0
        return self.and_below, depth, self.segments.count(ANY_NAME)

    def pattern(self, query: str = ANY_QUERY) -> str:
        if self.is_everywhere:
            return r"\A[^?]*+" + query
        path = "/".join(
            _PLACEHOLDERS[each] if isinstance(each, str) else literal(each)
            for each in self.segments
        )
        below = f"(?:/{_NAME})*+/?" if self.and_below else ""
        return r"\A" + _AUTHORITY * self.absolute + path + below + query

    def covers(self, other: Self) -> bool:
        """Whether this holds wherever the other does."""
        if self.is_everywhere or other.is_everywhere:
            return self.is_everywhere
        own, its = self.segments, other.segments
        if other.absolute > self.absolute or other.and_below > self.and_below:
            return False
        if self.and_below:
            its = its[:-1] if len(its) > len(own) and its[-1] == b"" else its
            own += (ANY_NAME,) * (len(its) - len(own))
        return len(own) == len(its) and all(
            mine == theirs or (mine == ANY_NAME and is_plain(theirs))
            for mine, theirs in zip(own, its, strict=True)
        )


EVERYWHERE = Scope((), and_below=True)


def is_plain(segment: Segment) -> bool:
    """Whether `ANY_NAME` matches it."""
    return isinstance(segment, str) or re.fullmatch(_NAME.encode(), segment) is not None


def objection_to(uri: bytes) -> str | None:
    """Why no exclusion should be written for this request's path."""
    path = split_uri(uri)[1]
    if len(path) > MAX_PATH_BYTES:
        return f"its path is longer than {MAX_PATH_BYTES:,} bytes"
    once = unquote_to_bytes(path)
    if _ODD_PATH.search(once) or _ODD_PATH.search(unquote_to_bytes(once)):
        return "its path holds '..' or a control character, so it may stand for another path"
    return None


def _word(segment: bytes) -> str:
    return re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", comment_word(segment, keep="%"))
