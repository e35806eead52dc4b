"""Follows the rules of an nginx Lua script, which are named by their line, across an edit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from wafsim.model.display import printable
from wafsim.runs.run import Run

_ID = re.compile(r"(?P<file>.+?):(?P<line>\d+)(?P<pattern>:.*)?", re.DOTALL)


@dataclass(slots=True)
class Succession:
    """`successors` has the id that each rule of one run has in the other."""

    successors: dict[str, str] = field(default_factory=dict)
    gone: list[str] = field(default_factory=list)


def succession(run: Run, other: Run) -> Succession:
    """A run lists only the rules that its traffic reached, so one that `other` lacks is gone only
    if its line, or its pattern, is gone from the files too.
    """
    files, other_files = run.rule_files(), other.rule_files()
    lines = {printable(name): _line_map(files[name], other_files.get(name, b"")) for name in files}
    found = Succession()
    for rule, info in run.rules.items():
        parts = _ID.fullmatch(rule)
        if parts is None or parts["file"] not in lines:
            successor: str | None = rule if rule in other.rules else None
        elif line := lines[parts["file"]].get(int(parts["line"])):
            successor = f"{parts['file']}:{line}{parts['pattern'] or ''}"
            if parts["pattern"] and successor not in other.rules:
                successor = (
                    successor if _is_still_written(info.source, files, other_files) else None
                )
        else:
            successor = None
        if successor is None:
            found.gone.append(rule)
        elif successor in other.rules:
            found.successors[rule] = successor
    return found


def _line_map(old: bytes, new: bytes) -> dict[int, int]:
    """The new number of each line that stays, or is rewritten in its place."""
    a, b = ([line.strip() for line in content.splitlines()] for content in (old, new))
    return {
        start + offset + 1: other + offset + 1
        for _, start, end, other, other_end in SequenceMatcher(None, a, b).get_opcodes()
        if end - start == other_end - other
        for offset in range(end - start)
    }


def _is_still_written(
    pattern: str, files: Mapping[str, bytes], others: Mapping[str, bytes]
) -> bool:
    """One with escapes is not in the files as it stands, and counts as gone after any edit."""
    return files == others or any(pattern.encode() in content for content in others.values())
