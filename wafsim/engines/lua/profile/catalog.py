"""Numbers and names the rules of a script for all of its VMs: its lines, and their patterns."""

import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.limits import MAX_PATTERNS_AT_A_SITE, MAX_RULES
from wafsim.engines.lua.profile.discretion import is_from_traffic
from wafsim.engines.lua.profile.marks import compiles, with_marks, with_one_mark
from wafsim.engines.lua.profile.origins import RequestText
from wafsim.engines.lua.profile.outline import Guard, Outline
from wafsim.model.display import printable
from wafsim.model.exchange import Exchange
from wafsim.model.rules import RuleInfo

_ACCESS_PHASE = 2
_PATTERN_IN_ID = 32
_NAME_IN_ID = 100
_MESSAGE_LENGTH = 200
_SOURCE_BYTES = 4096
_FROM_TRAFFIC = b"(from traffic)"
_OTHERS = b"(others)"

Place = tuple[Path, int]


@dataclass(frozen=True, slots=True)
class _Entry:
    place: Place
    text: bytes
    function: bytes | None = None


class Catalog:
    """`ids` has the id of each rule by its number."""

    def __init__(self, access: FileAccess) -> None:
        self.ids: list[str] = []
        self.request = RequestText(Exchange(b"", b""))
        self.uses_regex = False
        self._access = access
        self._entries: list[_Entry] = []
        self._sites: dict[Place, int] = {}
        self._outlines: dict[Path, Outline] = {}
        self._patterns: dict[tuple[int, bytes], int] = {}
        self._patterns_at: Counter[int] = Counter()
        self._marked: dict[Path, bytes] = {}
        self._taken: set[str] = set()
        self._blamed: set[int] = set()
        self._mentioned: set[int] = set()
        self._told: set[int] = set()

    def rewrite(self, path: Path, source: bytes) -> bytes:
        if path not in self._marked:
            lines, name = source.splitlines(), self._name(path)

            def site_of(line: int) -> int:
                if (path, line) not in self._sites:
                    text = b"".join(lines[line - 1 : line]).strip()[:_SOURCE_BYTES]
                    self._sites[path, line] = self._add(
                        f"{name}:{line}", _Entry((path, line), text)
                    )
                return self._sites[path, line]

            marked = with_marks(source, site_of)
            # Marks can take a function over one of LuaJIT's limits, such as 60 upvalues.
            if marked and compiles(marked.source):
                self._marked[path], self._outlines[path] = marked.source, marked.outline
            else:
                self._marked[path] = with_one_mark(source, site_of(1))
                if compiles(source):
                    self._access.notes.add(
                        f"The lines of {name} cannot be told apart. Their cost and their patterns "
                        "count under its first line, or the one that calls them."
                    )
        return self._marked[path]

    def pattern(self, site: int, function: bytes, pattern: bytes) -> tuple[int, bytes, bool]:
        """The rule's number and id, and whether a VM may remember them for this pattern."""
        is_own = True
        self.uses_regex |= function.startswith(b"ngx.re.")
        if (site, pattern) not in self._patterns:
            if is_from_traffic(pattern, self.request, self._access):
                pattern, is_own = _FROM_TRAFFIC, False
            elif self._patterns_at[site] >= MAX_PATTERNS_AT_A_SITE or len(self.ids) >= MAX_RULES:
                pattern, is_own = _OTHERS, False
        if (site, pattern) not in self._patterns:
            entry = _Entry(self._entries[site].place, pattern, function)
            self._patterns[site, pattern] = self._add(f"{self.ids[site]}:{_short(pattern)}", entry)
            self._patterns_at[site] += 1
        number = self._patterns[site, pattern]
        return number, self.mention(number).encode(), is_own

    def place(self, rule: int) -> Place:
        return self._entries[rule].place

    def site(self, place: Place) -> int | None:
        return self._sites.get(place)

    def guard(self, place: Place) -> Guard | None:
        return self.outline(place[0]).guards.get(place[1])

    def outline(self, path: Path) -> Outline:
        return self._outlines.get(path) or Outline()

    def blame(self, rule: int) -> str:
        """The rule's id. From now on it counts as one that logs and blocks."""
        if rule not in self._blamed:
            self._blamed.add(rule)
            self._told.discard(rule)
        return self.mention(rule)

    def mention(self, rule: int) -> str:
        """The rule's id. The run gets to know only the rules that were mentioned."""
        self._mentioned.add(rule)
        return self.ids[rule]

    def take_news(self) -> dict[str, RuleInfo]:
        news, described = self._mentioned - self._told, {}
        self._told |= news
        for number in sorted(news):
            entry, rule, blocks = self._entries[number], self.ids[number], number in self._blamed
            source = printable(entry.text[:_SOURCE_BYTES])
            message = f"{printable(entry.function)} {source}" if entry.function else source
            described[rule] = RuleInfo(
                rule,
                str(entry.place[0]),
                entry.place[1],
                _ACCESS_PHASE,
                message[:_MESSAGE_LENGTH],
                ("pattern" if entry.function else "line",),
                logs=blocks,
                blocks=blocks,
                source=source,
            )
        return described

    def _add(self, rule: str, entry: _Entry) -> int:
        while rule in self._taken:
            rule += "'"
        self._taken.add(rule)
        self.ids.append(rule)
        self._entries.append(entry)
        return len(self.ids) - 1

    def _name(self, path: Path) -> str:
        return printable(self._access.files.short_name(path))[-_NAME_IN_ID:]


def _short(pattern: bytes) -> str:
    shown = printable(pattern[:_PATTERN_IN_ID])[:_PATTERN_IN_ID]
    return shown if shown.encode() == pattern else f"{shown}~{zlib.crc32(pattern):08x}"
