"""Rule files to one stream of lines: includes are followed and Apache's sections resolved."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.files import expand, read_rule_text
from wafsim.seclang.lexer import Line, joined, logical_lines, split_words
from wafsim.seclang.notes import LEFT_OUT, Fault, Notes
from wafsim.seclang.parser import located

MAX_INCLUDE_DEPTH = 64
MAX_FILES = 20_000

_SECTION = re.compile(r"<(/?)\s*(\w+)([^>]*|.*)>\s*(?:#.*)?", re.DOTALL)
DEFINED = re.compile(r"\$\{(\w+)\}")
_VERSION_TEST = re.compile(r"([<>=]*)\s*(\d{1,4}(?:\.\d{1,4})*)", re.ASCII)
_APACHE_VERSION = (2, 4, 62)
_VERSION_1_MODULE = ("mod_security.c", "security_module")
_FIRST_WORD = re.compile(r"\w*")


@dataclass(frozen=True, slots=True)
class _Section:
    name: str
    position: Position
    applies: bool
    # A <Location> or the like: its rules hold for some requests only.
    scoped: bool = False
    # An <IfModule> of another module, whose directives are not wafsim's to know.
    foreign: bool = False
    # An <IfDefine> that does not hold here, though the server's command line may define its name.
    undecided: bool = False
    # Whether it applies rests on the server's modules, version or command line.
    guessed: bool = False


class Flattener:
    def __init__(self, dialect: Dialect, notes: Notes) -> None:
        self.files: list[Path] = []
        # Lines that a server may treat otherwise: each one's section, and its place.
        self.uncertain: list[tuple[str, Position]] = []
        # Each Include's path or glob, from where it was found.
        self.included: list[Path] = []
        # ModSecurity's lines that a server may obey.
        self.unread: list[Line] = []
        # Where an Include found nothing.
        self.missing: list[Position] = []
        self._dialect = dialect
        self._notes = notes
        self._open_files: list[Path] = []
        self._server_root: Path | None = None
        self._defines: dict[str, str] = {}

    def lines(self, path: Path) -> Iterator[Line]:
        self._enter(path)
        sections: list[_Section] = []
        for line in logical_lines(read_rule_text(path), str(path), self._dialect, self._notes):
            with located(line.position):
                if line.text.startswith("<"):
                    self._follow_section(line, sections)
                elif self._applies(line, sections[-1] if sections else None):
                    yield from self._statement(line, path)
        if sections:
            raise WafsimError(f"<{sections[-1].name}> is never closed", sections[-1].position)
        self._open_files.pop()

    def _enter(self, path: Path) -> None:
        if path.resolve() in self._open_files:
            raise WafsimError(f"{path} includes itself")
        if len(self._open_files) >= MAX_INCLUDE_DEPTH:
            raise WafsimError(f"includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}")
        if len(self.files) >= MAX_FILES:
            raise WafsimError(f"more than the limit of {MAX_FILES:,} files are included")
        self._open_files.append(path.resolve())
        self.files.append(path)

    def _follow_section(self, line: Line, sections: list[_Section]) -> None:
        found = _SECTION.fullmatch(joined(line.text))
        if found is None:
            raise WafsimError("not a section such as <IfModule name>; is this a rule file?")
        closes, name, argument = found[1], found[2], found[3].strip().strip('"')
        if closes:
            if not sections or sections.pop().name.lower() != name.lower():
                raise WafsimError(f"</{name}> closes no open <{name}>")
            return
        outer = sections[-1] if sections else _Section(name, line.position, applies=True)
        section = replace(outer, name=name, position=line.position)
        negated, subject = argument.startswith("!"), argument.lstrip("!")
        if not outer.applies:
            sections.append(section)
        elif name.lower() == "ifmodule":
            foreign = outer.foreign or "security" not in subject.lower()
            is_loaded = subject not in _VERSION_1_MODULE
            section = replace(section, foreign=foreign, guessed=outer.guessed or foreign)
            sections.append(replace(section, applies=is_loaded != negated))
        elif name.lower() == "ifversion" and (test := _VERSION_TEST.fullmatch(subject.strip())):
            wanted = tuple(map(int, test[2].split(".")))
            sign = "<" if wanted > _APACHE_VERSION else "=" if wanted == _APACHE_VERSION else ">"
            section = replace(section, guessed=outer.guessed or wanted > _APACHE_VERSION[:2])
            sections.append(replace(section, applies=(sign in (test[1] or "=")) != negated))
        elif name.lower() == "ifdefine":
            holds = (subject in self._defines) != negated
            if not holds:
                self._notes.add(f"<IfDefine {argument}> does not hold; left out.", line.position)
            section = replace(section, guessed=outer.guessed or subject not in self._defines)
            sections.append(replace(section, applies=holds, undecided=not holds))
        else:
            sections.append(replace(section, applies=False, scoped=True))

    def _applies(self, line: Line, section: _Section | None) -> bool:
        if section is None:
            return True
        name = _first_word(line)
        ours = name.lower().startswith(("sec", "include"))
        if section.scoped or section.guessed:
            self.uncertain.append((section.name, line.position))
        if ours and (section.scoped or section.undecided):
            self.unread.append(line)
        if section.scoped and ours:
            self._notes.add(
                f"left out, because it stands inside <{section.name}>. Put it in a "
                "file of its own to replay it.",
                line.position,
            )
        elif section.applies and section.foreign and not ours:
            self._notes.add_name(LEFT_OUT, name)
            return False
        return section.applies

    def _statement(self, line: Line, path: Path) -> Iterator[Line]:
        if self._defines:
            text = DEFINED.sub(lambda found: self._defines.get(found[1], found[0]), line.text)
            line = replace(line, text=text)
        name = _first_word(line).lower()
        if name not in ("include", "includeoptional", "serverroot", "define"):
            yield line
            return
        directive, *words = map(joined, split_words(line.text, self._dialect))
        if not words or (words[1:] and name != "define"):
            raise WafsimError(f"{directive} takes one argument; put a path with spaces in quotes")
        if name == "define":
            self._defines[words[0]] = " ".join(words[1:])
        elif name == "serverroot":
            self._server_root = Path(words[0])
        else:
            files = self._included(words[0], path)
            if not files and name == "include":
                cause = f"Include {words[0]}: no such file"
                self._notes.refuse(Fault("missing-file", cause, line.position))
                self.missing.append(line.position)
            elif not files:
                self._notes.add(f"IncludeOptional {words[0]} matches no file.", line.position)
            for file in files:
                yield from self.lines(file)

    def _included(self, pattern: str, including: Path) -> list[Path]:
        bases = [including.parent, Path()]
        if self._server_root:
            bases.insert(0 if self._dialect.includes_from_server_root else 1, self._server_root)
        else:
            # Without ServerRoot, the directories above the file are the likely ones. Version 3
            # tries them last, so that it can load an Apache configuration too.
            at = 1 if self._dialect.includes_from_server_root else len(bases)
            bases[at:at] = including.absolute().parents[1:3]
        for base in bases:
            if paths := expand(Path(os.path.expandvars(pattern)), base):
                self.included.append(base / os.path.expandvars(pattern))
                return [file for path in paths for file in _files_below(path)]
        return []


def _first_word(line: Line) -> str:
    found = _FIRST_WORD.match(line.text)
    return found[0] if found else ""


def _files_below(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
