"""JSON to named arguments, without recursion, accepting what ModSecurity's parser (yajl) does."""

import re
from collections.abc import Iterator
from typing import Literal, Protocol

from wafsim.engines.native.transformations.text import before_nul

_CHARACTERS = rb"""(?:
      [^"\\\x00-\x1f\x80-\xff]++ | \\["\\/bfnrt] | \\u[0-9A-Fa-f]{4}
    | [\xc0-\xdf][\x80-\xbf] | [\xe0-\xef][\x80-\xbf]{2} | [\xf0-\xf7][\x80-\xbf]{3}
)*+"""
_UNFINISHED_STRING = re.compile(rb'\s*+"%s' % _CHARACTERS, re.VERBOSE)
_SCALAR = (
    rb"""
      "(?P<string>%s)"
    | (?P<literal>
          -?(?:0|[1-9][0-9]*+)(?:\.[0-9]++|(?!\.))(?:[eE][+-]?[0-9]++|(?![eE])) | true | false
      )
    | (?P<null>null)
    """
    % _CHARACTERS
)
_TOKEN = re.compile(rb"\s*+(?: (?P<mark>[][{}:,]) | %s | (?P<end>\Z) )" % _SCALAR, re.VERBOSE)
# The four tokens of which most of a document consists, for one step.
_MEMBER = re.compile(rb'\s*+"(%s)" \s*+: \s*+(?>%s) \s*+,' % (_CHARACTERS, _SCALAR), re.VERBOSE)
_ESCAPE = re.compile(
    rb"\\(?:u([dD][89abAB]..)(?:\\u(....)|(\\(?=.)|.?))|u(....)|(.))",
    re.DOTALL,
)
_BACKSLASH = ord("\\")
_CONTROLS = bytes.maketrans(b"bfnrt", b"\b\f\n\r\t")

_Expecting = Literal["value", "value or ]", "key", "key or }", ":", "more", "end"]


class JsonError(Exception):
    pass


class JsonDepthError(JsonError):
    pass


class Namer(Protocol):
    def key(self, key: bytes) -> None: ...
    def open(self, is_array: bool) -> None: ...
    def close(self, is_array: bool) -> None: ...
    def name_value(self) -> bytes: ...


class IndexedNames:
    """libmodsecurity's names: `json.cart.array_0.sku`."""

    def __init__(self) -> None:
        self._path = bytearray()
        # For each open container: where its name starts and ends in the path, and its next index.
        self._containers: list[tuple[int, int, int | None]] = []
        self._key = b""

    def key(self, key: bytes) -> None:
        self._key = key

    def open(self, is_array: bool) -> None:
        start = len(self._path)
        self._path += self._take_key()
        self._containers.append((start, len(self._path), 0 if is_array else None))
        self._path += b".array_0" if is_array else b"."

    def close(self, is_array: bool) -> None:
        del self._path[self._containers.pop()[0] :]
        self._advance()

    def name_value(self) -> bytes:
        if self._key and self._containers[-1][2] is None:
            name, self._key = bytes(self._path) + self._key, b""
            return name
        name = bytes(self._path) + self._take_key()
        self._advance()
        return name

    def _take_key(self) -> bytes:
        if not self._containers:
            return b"json"
        key, self._key = self._key, b""
        return key or (b"empty-key" if self._containers[-1][2] is None else b"")

    def _advance(self) -> None:
        if self._containers and (index := self._containers[-1][2]) is not None:
            start, end, _ = self._containers[-1]
            self._containers[-1] = (start, end, index + 1)
            self._path[end:] = b".array_%d" % (index + 1)


class RepeatedNames:
    """ModSecurity 2's names: `cart.cart.sku`. It steps out at the last dot, even one in a key."""

    def __init__(self) -> None:
        self._prefix: bytearray | None = None
        self._key: bytes | None = None

    def key(self, key: bytes) -> None:
        self._key = before_nul(key)

    def open(self, is_array: bool) -> None:
        if self._key is None and is_array:
            self._key = b"array"
        if self._key is None:
            return
        if self._prefix is None:
            self._prefix = bytearray(self._key)
        else:
            self._prefix += b"." + self._key

    def close(self, is_array: bool) -> None:
        if self._prefix is None:
            return
        dot = self._prefix.rfind(b".")
        if not is_array:
            self._key = bytes(self._prefix[dot + 1 :])
        if dot < 0:
            self._prefix = None
        else:
            del self._prefix[dot:]

    def name_value(self) -> bytes:
        key = self._key or b""
        return key if self._prefix is None else bytes(self._prefix) + b"." + key


def parse_json(body: bytes, namer: Namer, depth_limit: int) -> Iterator[tuple[bytes, bytes]]:
    """Yields each scalar with its name, and raises JsonError where the document breaks."""
    open_arrays: list[bool] = []
    expecting: _Expecting = "value"
    at = 0
    while True:
        while expecting in ("key", "key or }") and (member := _MEMBER.match(body, at)):
            key, string, literal, _ = member.groups()
            namer.key(_unescape(key))
            yield namer.name_value(), _unescape(string) if string else literal or b""
            at, expecting = member.end(), "key"
        if not (token := _TOKEN.match(body, at)):
            break
        at = token.end()
        kind, mark = token.lastgroup, token["mark"]
        if kind == "end":
            if expecting == "end":
                return
            raise JsonError("premature EOF")
        if expecting.startswith("key") and kind == "string":
            namer.key(_unescape(token["string"]))
            expecting = ":"
        elif expecting == ":" and mark == b":":
            expecting = "value"
        elif expecting == "more" and mark == b",":
            expecting = "value" if open_arrays[-1] else "key"
        elif expecting.startswith("value") and mark in (b"[", b"{"):
            open_arrays.append(mark == b"[")
            if len(open_arrays) > depth_limit:
                raise JsonDepthError("Parsing depth limit exceeded")
            namer.open(open_arrays[-1])
            expecting = "value or ]" if open_arrays[-1] else "key or }"
        elif expecting.startswith("value") and mark is None:
            yield namer.name_value(), _unescape(token["string"] or token["literal"] or b"")
            expecting = "more" if open_arrays else "end"
        elif expecting in ("more", "value or ]", "key or }") and mark == _closer(open_arrays):
            namer.close(open_arrays.pop())
            expecting = "more" if open_arrays else "end"
        else:
            raise JsonError(f"unexpected token before byte {at}")
    # yajl takes an unfinished string after the document for the start of input yet to come.
    if not (expecting == "end" and _UNFINISHED_STRING.fullmatch(body, at)):
        raise JsonError(f"invalid text after byte {at}")


def _closer(open_arrays: list[bool]) -> bytes:
    return b"]" if open_arrays[-1] else b"}"


def _unescape(text: bytes) -> bytes:
    return _ESCAPE.sub(_escaped, text) if _BACKSLASH in text else text


def _escaped(found: re.Match[bytes]) -> bytes:
    high, low, _, code, letter = found.groups()
    if letter:
        return letter.translate(_CONTROLS)
    if code:
        return chr(int(code, 16)).encode("utf-8", "surrogatepass")
    if not low:
        # yajl replaces a lone high surrogate, and the byte after it.
        return b"?"
    return chr(0x10000 + ((int(high, 16) & 0x3FF) << 10) + (int(low, 16) & 0x3FF)).encode()
