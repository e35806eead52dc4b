"""Text to logical lines, and a line to words, with each dialect's quoting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.notes import Fault, Notes
from wafsim.seclang.vocabulary import DIRECTIVES

CONTINUATION = "\\\n"

_COMMENTED_RULE = re.compile(r"\s*#\s*Sec(?:Rule|Action)")
_RULE_ID = re.compile(r"""[\s,"']id\s*:\s*'?(\d+)""", re.IGNORECASE | re.ASCII)
_GAP = re.compile(r"(?:[ \t\r\f\v]|\\\n)*+")
_WORD = re.compile(
    r"""
      "(?P<double>(?:[^"\\]++|\\.)*+)"
    | '(?P<single>(?:[^'\\]++|\\.)*+)'(?=\s|\\\n|$)
    | (?P<bare>(?!["'])(?:[^\s\\]++|\\(?!\n)|\\\n(?=[^\s"]))++)
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Line:
    """A statement as written, with a backslash and a line feed wherever it continues."""

    text: str
    position: Position


def logical_lines(text: str, file: str, dialect: Dialect, notes: Notes) -> Iterator[Line]:
    """The lines that are neither blank nor comments."""
    parts: list[str] = []
    start = Position(file)
    is_comment = comment_goes_on = False
    physicals = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, physical in enumerate(physicals, 1):
        # Both engines stumble over spaces after the backslash, which editors hide.
        physical = physical.rstrip(" \t")
        if comment_goes_on and DIRECTIVES.find("".join(physical.split(maxsplit=1)[:1])):
            _note_swallowed(physicals, Position(file, number), bool(parts), notes)
        comment_goes_on = False
        if not parts and physical[:1] in "#" and not physical.endswith("\\"):
            continue
        if not parts:
            start, is_comment = Position(file, number), physical.lstrip().startswith("#")
        parts.append(physical)
        comment_goes_on = is_comment and physical.endswith("\\")
        if physical.endswith("\\") and (
            not is_comment or dialect.any_comment_continues or _COMMENTED_RULE.match(parts[0])
        ):
            continue
        if not is_comment and (statement := "\n".join(parts).strip(" \t\f\v")):
            yield Line(statement, start)
        parts = []
    if parts and not is_comment:
        raise WafsimError("the file ends inside a continued line; is it cut off?", start)


def _note_swallowed(physicals: list[str], line: Position, is_lost: bool, notes: Notes) -> None:
    """`line` follows a comment that ends in a backslash. The fault is the comment's."""
    end = line.number
    while end < len(physicals) and physicals[end - 1].rstrip(" \t").endswith("\\"):
        end += 1
    statement = " ".join(physicals[line.number - 1 : end])
    rule = next(reversed(_RULE_ID.findall(statement)), "")
    what = f"the {statement.split()[0]} on line {line.number}"
    if is_lost:
        notes.add("a comment that ends in a backslash swallows this line.", line)
        cause = f"this comment ends in a backslash, so it swallows {what}"
    else:
        cause = (
            f"this comment ends in a backslash, so in ModSecurity 2 it swallows {what}, which "
            "version 3 loads"
        )
    comment = Position(line.file, line.number - 1)
    notes.faults.append(Fault("swallowed-rule", cause, comment, rule, is_lost))


def split_words(text: str, dialect: Dialect) -> list[str]:
    """The words of a line without their quotes.

    libmodsecurity leaves escapes and continuations inside quotes as they stand, so they are kept.
    """
    if dialect.apache_quoting:
        text = joined(text)
    words: list[str] = []
    at = _skip_gap(text, 0)
    while at < len(text):
        word = _WORD.match(text, at)
        if word is None:
            raise WafsimError(f"a quote is not closed: {joined(text[at : at + 50])}")
        if word["bare"] is not None and word["bare"].startswith("#") and len(words) > 1:
            break
        words.append(_unquote(word, dialect))
        at = _skip_gap(text, word.end())
    return words


def has_single_quoted_word(text: str) -> bool:
    at = 0
    while word := _WORD.match(text, _skip_gap(text, at)):
        if word["single"] is not None:
            return True
        at = word.end()
    return False


def quote(text: str, mark: str, dialect: Dialect) -> str:
    """`text` between quotation marks, escaped so that the dialect reads it back."""
    if dialect.apache_quoting:
        return mark + re.sub(rf"([{mark}\\])", r"\\\1", text) + mark
    # Escapes were never undone. Only a mark that stood inside the other kind of quotes lacks one.
    if not re.fullmatch(rf"(?s)(?:[^{mark}\\]++|\\.)*+", text):
        text = re.sub(rf"(?s)(\\.)|[{mark}\\]", lambda found: found[1] or "\\" + found[0], text)
    return mark + text + mark


def joined(word: str) -> str:
    return word.replace(CONTINUATION, "")


def _skip_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _unquote(word: re.Match[str], dialect: Dialect) -> str:
    kind = word.lastgroup or "bare"
    if not dialect.apache_quoting:
        return joined(word[kind]) if kind == "bare" else word[kind]
    mark = {"double": '"', "single": "'", "bare": ""}[kind]
    return re.sub(rf"\\([\\{mark}])", r"\1", word[kind])
