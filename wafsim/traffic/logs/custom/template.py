"""A log format as fields between literal text, and its matching in time linear in the line.

A field is *shaped* (a short pattern, such as a status), *closed* (followed by a byte that the
server escapes inside it), a *word* (between spaces) or else *free*. A free field ends at the first
place where all that follows, up to the next free or closed field, fits; that is never undone.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from wafsim.model.display import printable
from wafsim.model.errors import WafsimError

Escaping = Literal["backslash", "json", "either", "none"]

_ADDRESS = rb"[\w.:%\[\]-]{1,255}"
_LIST = rb"(?:%s+, ?){0,30}?%s" % (_ADDRESS, _ADDRESS)
_NUMBER = rb"\d{1,20}+(?:\.\d{1,9}+)?"
NUMBER = _NUMBER + b"|-"
_SHAPES = {
    "method": rb"[\w!#$%&*+.^~-]{0,64}+",
    "version": rb"(?:(?i:HTTP)/[\d.]{1,9}+|-)?+",
    "status": rb"\d{1,3}+|-",
    "final_status": rb"\d{1,3}+|-",
    "precise_time": _NUMBER,
    "client": _LIST,
    "server": _ADDRESS,
    "client_port": rb"\d{0,5}+-?+",
    "server_port": rb"\d{0,5}+-?+",
    "host": rb"[\w.\[\]-]{0,255}+(?:(?<=\[)[\w:.]{1,64}+\]|:[\da-f:.]{1,64}+\])?+",
}
_SPACED_REQUEST = rb"[^ ]++ [^ ]++ HTTP/[\d.]{1,9}+|-"
# Lists such as X-Forwarded-For and nginx's upstream variables have spaces, even without quotes.
_WORD = rb"[^ ]*+(?:(?<=,) [^ ]++| : [^ ]++){0,30}+"
# Up to any place before a tab or a bare quote, which no escaped value holds.
_FREE = rb'(?:[^"\t]*+(?<=\\)"){0,10000}?[^"\t]*?'
_SENTENCES = (
    "header:User-Agent",
    "header:Cookie",
    "body",
    "decoded_path",
    "decoded_target",
    "user",
)
_SHOWN = 30
_CONFIG_ESCAPE = re.compile(r"""\\(["'\\trn])""")
_CONTROLS = {"t": "\t", "r": "\r", "n": "\n"}


@dataclass(frozen=True, slots=True)
class Field:
    """`text` is as the format spells it. Without a `role`, the value is passed over.

    Where a field is `conditional`, "-" does not mean that the request lacked the value.
    """

    text: str
    role: str | None = None
    shape: bytes | None = None
    conditional: bool = False


Token = Field | bytes


class Template:
    def __init__(self, tokens: list[Token], escaping: Escaping, server: str) -> None:
        self.escaping, self.server = escaping, server
        self._tokens = _tidied(tokens)
        self.fields = [token for token in self._tokens if isinstance(token, Field)]
        self.is_json = isinstance(self._tokens[0], bytes) and self._tokens[0].startswith(b"{")

    def match(self, line: bytes) -> tuple[bytes, ...] | None:
        """A value for each of `fields`."""
        found = self._by_words.match(line) or self._freely.match(line)
        return found.groups() if found else None

    def divergence(self, line: bytes) -> str:
        """Where a line that does not match parts from the format."""
        count = len(self._tokens)

        def fit(tokens: int) -> re.Match[bytes] | None:
            return self._compile(tokens, words=True).match(line)

        fitting = bisect_left(range(1, count + 1), True, key=lambda tokens: not fit(tokens))
        found = fit(fitting)
        at = found.end() if found else 0
        expected = "ends"
        if fitting < count:
            token = self._tokens[fitting]
            if isinstance(token, bytes):
                while token[:1] == line[at : at + 1] and len(token) > 1:
                    token, at = token[1:], at + 1
            expected = f"has `{token.text if isinstance(token, Field) else printable(token)}`"
        before, after = printable(line[max(0, at - _SHOWN) : at]), printable(line[at:][:_SHOWN])
        where = f"after `{before}`" if at else "at the start"
        return (
            f"{where} the format {expected}, but the line {f'has `{after}`' if after else 'ends'}"
        )

    @cached_property
    def _by_words(self) -> re.Pattern[bytes]:
        return self._compile(len(self._tokens) + 1, words=True)

    @cached_property
    def _freely(self) -> re.Pattern[bytes]:
        """For a line in which an unquoted value holds spaces."""
        return self._compile(len(self._tokens) + 1, words=False)

    def _compile(self, count: int, *, words: bool) -> re.Pattern[bytes]:
        """The first `count` tokens. One more than there are stands for the end of the line."""
        runs = [b""]
        for index, token in enumerate(self._tokens[:count]):
            if isinstance(token, bytes):
                runs[-1] += self._literal(token)
                continue
            pattern, starts_run = self._field(token, index, words)
            if starts_run:
                runs.append(b"")
            runs[-1] += b"(" + pattern + b")"
        if count > len(self._tokens):
            runs[-1] += rb"\Z"
        return re.compile(b"".join(b"(?>" + run + b")" for run in runs), re.DOTALL)

    def _literal(self, text: bytes) -> bytes:
        visible = text.rstrip()
        if self.escaping == "backslash" or visible == text:
            return re.escape(text)
        # A line is trimmed, so it loses the separators before empty values at its end.
        return rb"%s(?:%s|\Z)" % (re.escape(visible), re.escape(text[len(visible) :]))

    def _field(self, field: Field, index: int, words: bool) -> tuple[bytes, bool]:
        before = self._tokens[index - 1] if index else b" "
        after = self._tokens[index + 1] if index + 1 < len(self._tokens) else b" "
        if field.shape:
            return field.shape + (b"|-" if field.conditional else b""), False
        shape = _SHAPES.get(field.role or "")
        if shape and not (isinstance(before, bytes) and before.endswith(b'"')):
            return shape, False
        if isinstance(after, bytes) and after[:1] == b"\t" and self.escaping != "none":
            return rb"[^\t]*+", True
        if isinstance(after, bytes) and after[:1] == b'"' and self.escaping != "none":
            return rb'[^"\\]*+(?:\\.[^"\\]*+)*+', True
        if shape:
            return shape, False
        if isinstance(after, Field) and (field.role or "").lower() in (
            "header:host",
            "server_name",
        ):
            return _SHAPES["host"] + rb"(?::\d{1,5}+)?+", False
        if (
            words
            and isinstance(after, bytes)
            and after[:1] == b" "
            and field.role not in _SENTENCES
        ):
            # Tried from each of many starts, a word is short work only if a space comes before it.
            is_spaced = isinstance(before, bytes) and before.endswith(b" ")
            return _SPACED_REQUEST if field.role == "request" else _WORD, not is_spaced
        if isinstance(after, Field) and not (after.shape or after.role in _SHAPES):
            raise WafsimError(f"--log-format has nothing between {field.text} and {after.text}")
        return rb".*?" if self.escaping == "none" else _FREE, True


def unescape_config(text: str) -> str:
    return _CONFIG_ESCAPE.sub(lambda escape: _CONTROLS.get(escape[1], escape[1]), text)


def _tidied(tokens: list[Token]) -> list[Token]:
    """Literals are joined, and so are fields that are passed over; the ends are trimmed."""
    tidy: list[Token] = []
    for token in filter(None, tokens):
        last = tidy[-1] if tidy else None
        if isinstance(token, bytes) and isinstance(last, bytes):
            tidy[-1] = last + token
        elif isinstance(token, Field) and isinstance(last, Field) and not (token.role or last.role):
            tidy[-1] = Field(last.text + token.text)
        else:
            tidy.append(token)
    if tidy and isinstance(tidy[0], bytes):
        tidy[0] = tidy[0].lstrip()
    if tidy and isinstance(tidy[-1], bytes):
        tidy[-1] = tidy[-1].rstrip()
    if any(isinstance(token, bytes) and b"\n" in token for token in tidy):
        raise WafsimError("--log-format has a line break in it, but a record must be one line")
    return [token for token in tidy if token] or [b""]
