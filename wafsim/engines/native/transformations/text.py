"""Whitespace, comments and other clean-ups of text."""

import re

WHITESPACE = b" \t\n\v\f\r"

_SPACES = re.compile(rb"  +")
_WHITESPACE_TO_SPACE = bytes.maketrans(WHITESPACE, b" " * len(WHITESPACE))
_COMMAND_GAPS_TO_SPACE = bytes.maketrans(b",;\t\r\n", b"     ")
_C_COMMENT = re.compile(rb"/\*.*?(?:\*/|\Z)", re.DOTALL)
_ANY_COMMENT = re.compile(rb"(/\*|<!--).*?(?:(\*/|-->)(.?)|\Z)|(?:--|#).*", re.DOTALL)
_COMMENT_MARK = re.compile(rb"/\*|\*/|<!--|-->|--|#")
_PHP_INDEXES = re.compile(rb"(?:\[[^\]]*\])+")


def before_nul(value: bytes) -> bytes:
    """What is left of a value that passes through a C string."""
    return value.partition(b"\0")[0]


def compress_whitespace(value: bytes) -> bytes:
    return _SPACES.sub(b" ", value.translate(_WHITESPACE_TO_SPACE))


def command_line(value: bytes) -> bytes:
    spaced = _SPACES.sub(b" ", value.translate(_COMMAND_GAPS_TO_SPACE, b"\"'\\^"))
    return spaced.replace(b" /", b"/").replace(b" (", b"(").lower()


def replace_comments(value: bytes) -> bytes:
    return _C_COMMENT.sub(b" ", value) if b"/*" in value else value


def remove_comments(value: bytes) -> bytes:
    return _ANY_COMMENT.sub(_after_comment, value)


def _after_comment(found: re.Match[bytes]) -> bytes:
    opener, closer, following = found.groups()
    if closer:
        # ModSecurity copies the next byte unseen, which at the end is the string's terminator.
        return following or b"\0"
    return b" " if opener else b""


def remove_comment_marks(value: bytes) -> bytes:
    return _COMMENT_MARK.sub(b"", value)


def php_argument_name(value: bytes) -> bytes:
    """The name under which PHP files an argument."""
    name, bracket, rest = value.lstrip(b" ").partition(b"[")
    if not name:
        return b""
    name = name.replace(b" ", b"_").replace(b".", b"_")
    if indexes := _PHP_INDEXES.match(bracket + rest):
        return name + indexes[0].replace(b"[ ]", b"[]")
    return name + (b"_" + rest if bracket else b"")
