"""Finds, among the files that a run keeps, the one that a rule was read from."""

from collections.abc import Iterable
from itertools import islice, takewhile
from pathlib import PurePath

from wafsim.runs.run import Run

_MOST_LINES = 30
_LONGEST_LINE = 300


def stored_name(file: str, names: Iterable[str]) -> str | None:
    """The longest name that the file's path ends in."""
    parts = PurePath(file).parts
    endings = (
        each for each in names if parts[-len(PurePath(each).parts) :] == PurePath(each).parts
    )
    return max(endings, key=len, default=None)


def lines_at(run: Run, file: str, line: int) -> list[str]:
    """A line of a script or document, and those after it that are indented further."""
    files = run.rule_files()
    name = stored_name(file, files)
    if name is None or line < 1 or name.endswith(".gz"):
        return []
    lines = files[name].decode("utf-8", "surrogateescape").expandtabs(4).split("\n")[line - 1 :]
    if not lines:
        return []
    depth = _indent(lines[0])
    inner = takewhile(lambda each: _indent(each) > depth or not each.strip(), lines[1:])
    block = [lines[0], *islice(inner, _MOST_LINES)]
    shown = [each[depth:].rstrip() for each in block[:_MOST_LINES] if each.strip()]
    cut = [each[:_LONGEST_LINE] + "..." * (len(each) > _LONGEST_LINE) for each in shown]
    return cut + ["..."] * (len(block) > _MOST_LINES)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
