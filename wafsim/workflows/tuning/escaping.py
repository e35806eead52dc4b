"""The only ways in which bytes of traffic get into a generated rule file."""

import re
from urllib.parse import quote_from_bytes

# What libmodsecurity's scanner takes in a ctl, less what either version reads as a pattern or list.
_CONTROL_NAME = re.compile(rb"[A-Z_]+(?::[A-Za-z0-9_$][A-Za-z0-9_.:$\[\]-]{0,255})?|XML:/\*")
_SPECIAL = re.compile(rb"%(?![0-9A-Fa-f]{2})|[^A-Za-z0-9_/~%=-]")
_COMMENT_MARKS = "!#&'()*+,-./:;<=>?@[]^_|~"


def literal(text: bytes) -> str:
    """A pattern that matches `text` alone. It has no quote, blank or brace, and no backslash but
    those of `\\.` and `\\xNN`, which both versions read alike.
    """
    return _SPECIAL.sub(_escape, text).decode("ascii")


def key_literal(text: bytes) -> str:
    """The same for a key between slashes, which a slash or an equals sign would end."""
    return re.sub(r"[/=%]", lambda found: f"\\x{ord(found[0]):02x}", literal(text))


def _escape(found: re.Match[bytes]) -> bytes:
    return rb"\." if found[0] == b"." else b"\\x%02x" % found[0][0]


def fits_control(variable: bytes) -> bool:
    """Whether `ctl:ruleRemoveTargetById` can name this variable. It has no escapes."""
    return _CONTROL_NAME.fullmatch(variable) is not None


def comment_word(text: bytes | str, keep: str = "") -> str:
    """Percent-encoded, so that it can neither end a comment nor continue one with a backslash."""
    if isinstance(text, str):
        text = text.encode("utf-8", "surrogatepass")
    return quote_from_bytes(text, _COMMENT_MARKS + keep)
