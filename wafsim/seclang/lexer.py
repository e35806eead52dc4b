"""Text to logical lines, and a line to words, with each dialect's quoting."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.dialect import V2, V3, Dialect
from wafsim.seclang.notes import Fault, Notes
from wafsim.seclang.vocabulary import DIRECTIVES

CONTINUATION = "\\\n"

_COMMENTED_RULE = re.compile(r"\s*#\s*Sec(Rule|Action)")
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
    physicals = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    spans = list(_spans(physicals, dialect))
    for at in _swallowed(physicals, spans):
        remark = "a comment that ends in a backslash swallows this line."
        notes.tell(_swallowing(physicals, at, file), remark, Position(file, at + 1))
    if notes.is_tolerant:
        other = V3 if dialect is V2 else V2
        starts = {span.start for span in spans}
        for at in starts.intersection(_swallowed(physicals, _spans(physicals, other))):
            notes.faults.append(_swallowing(physicals, at, file, only_in=other))
    for span in spans:
        if _is_comment(physicals[span.start]):
            continue
        start = Position(file, span.start + 1)
        if span.stop > len(physicals):
            raise WafsimError("the file ends inside a continued line; is it cut off?", start)
        if statement := _statement(physicals[span]):
            yield Line(statement, start)


def _spans(physicals: list[str], dialect: Dialect) -> Iterator[slice]:
    """The lines of each statement and of each comment."""
    start = 0
    while start < len(physicals):
        if _is_comment(physicals[start]):
            stop = _comment_end(physicals, start, dialect)
        else:
            stop = _statement_end(physicals, start)
        yield slice(start, stop)
        start = stop


def _is_comment(physical: str) -> bool:
    return physical.lstrip().startswith("#")


def _statement(physicals: list[str]) -> str:
    return "\n".join([each.rstrip(" \t") for each in physicals]).strip(" \t\f\v")


def _statement_end(physicals: list[str], at: int) -> int:
    # Both engines stumble over spaces after the backslash, which editors hide.
    while at < len(physicals) and physicals[at].rstrip(" \t").endswith("\\"):
        at += 1
    return at + 1


def _comment_end(physicals: list[str], at: int, dialect: Dialect) -> int:
    if not dialect.any_comment_continues:
        first = physicals[at].rstrip(" \t")
        commented = first.endswith("\\") and _COMMENTED_RULE.match(first)
        if not commented:
            return at + 1
        at += 1
        # After a SecRule's first line, libmodsecurity goes on past empty ones.
        while commented[1] == "Rule" and physicals[at : at + 1] == [""]:
            at += 1
    while at < len(physicals) and physicals[at].endswith("\\"):
        at += 1
    return at + 1


def _swallowed(physicals: list[str], spans: Iterable[slice]) -> Iterator[int]:
    """In each comment, the first line that starts as a statement does."""
    for span in spans:
        if span.stop > span.start + 1 and _is_comment(physicals[span.start]):
            later = range(span.start + 1, min(span.stop, len(physicals)))
            firsts = ((at, "".join(physicals[at].split(maxsplit=1)[:1])) for at in later)
            yield from islice((at for at, word in firsts if DIRECTIVES.find(word)), 1)


def _swallowing(physicals: list[str], at: int, file: str, only_in: Dialect | None = None) -> Fault:
    """It stands at the comment, where it is mended."""
    statement = _statement(physicals[at : _statement_end(physicals, at)])
    rule = next(reversed(_RULE_ID.findall(statement)), "")
    where = f"in ModSecurity {only_in.name[1:]} " if only_in else ""
    cause = (
        f"this comment ends in a backslash, so {where}it swallows the "
        f"{statement.split()[0]} on line {at + 1}"
    )
    comment = next(number for number in range(at, 0, -1) if physicals[number - 1])
    return Fault("swallowed-rule", cause, Position(file, comment), rule, only_in is None)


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
    return any(word["single"] is not None for word in _written_words(text))


def has_trailing_comment(text: str) -> bool:
    words = _written_words(text)
    return any((word["bare"] or "").startswith("#") for word in islice(words, 2, None))


def _written_words(text: str) -> Iterator[re.Match[str]]:
    at = 0
    while word := _WORD.match(text, _skip_gap(text, at)):
        yield word
        at = word.end()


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
