"""Reads the files that rules name, so that a loaded rule set needs the disk no more."""

import re
from dataclasses import replace
from pathlib import Path

from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.files import read_bytes, read_text_bytes
from wafsim.seclang.notes import Fault, Notes
from wafsim.seclang.offline import switched_off
from wafsim.seclang.parser import located
from wafsim.seclang.syntax import Directive, Link, Rule, Statement
from wafsim.seclang.vocabulary import XML_VALIDATORS

FILE_DIRECTIVES = ("SecGeoLookupDb", "SecUnicodeMapFile")

_LIST_OPERATORS = ("pmFromFile", "ipMatchFromFile", "fuzzyHash")
_SCHEMA_REFERENCE = re.compile(rb"""(?<=\s)(schemaLocation\s*=\s*["'])([^"':\s]+)""")


class DataFiles:
    """Renames each file that a statement names to a plain key of `contents`."""

    def __init__(self, dialect: Dialect, notes: Notes) -> None:
        self.contents: dict[str, bytes] = {}
        self.keys: dict[Path, str] = {}
        self._dialect = dialect
        self._notes = notes

    def embed(self, statement: Statement) -> Statement | None:
        """With tolerant notes, a missing file switches a rule off, and makes a directive None."""
        match statement:
            case Rule(links):
                named = [(name, link.position) for link in links for name in named_files(link)]
                if self._refuse_missing(named, statement.id):
                    return switched_off(statement, "its data file is missing")
                return replace(statement, links=tuple(map(self._embed_link, links)))
            case Directive(kind, (name, *rest)) if kind in FILE_DIRECTIVES:
                if self._refuse_missing([(name, statement.position)]):
                    return None
                with located(statement.position):
                    key = self._load(name, statement.position, is_list=False)
                return replace(statement, arguments=(key, *rest))
        return statement

    def _refuse_missing(self, named: list[tuple[str, Position]], rule: str = "") -> bool:
        missing = [(name, position) for name, position in named if not find_file(name, position)]
        for name, position in missing:
            self._notes.refuse(Fault("missing-file", _not_found(name), position, rule))
        return bool(missing)

    def _embed_link(self, link: Link) -> Link:
        if link.operator is None or not (names := named_files(link)):
            return link
        is_list = link.operator.name in _LIST_OPERATORS
        with located(link.position):
            return with_files(link, [self._load(n, link.position, is_list=is_list) for n in names])

    def _load(self, name: str, position: Position, *, is_list: bool) -> str:
        path = find_file(name, position)
        if path is None:
            raise WafsimError(_not_found(name))
        if path not in self.keys:
            plain_name = re.sub(r"[^\w.-]", "_", path.name, flags=re.ASCII)
            key = self.keys[path] = f"{len(self.keys) + 1}-{plain_name}"
            self.contents[key] = self._read_list(path) if is_list else self._read_document(path)
        return self.keys[path]

    def _read_list(self, path: Path) -> bytes:
        content, position = read_text_bytes(path), Position(str(path))
        lines = content.splitlines()
        entries = [line for line in lines if line.strip()[:1] not in (b"", b"#")]
        if not entries:
            self._notes.add("this list is empty, so it matches nothing.", position)
        if not self._dialect.apache_operators and b"\r" in content:
            self._notes.add(
                "its lines end in CR or CRLF. The replay ignores the CR, but libmodsecurity 3.0.9 "
                "takes it as part of an entry: convert the file before you deploy it.",
                position,
            )
        if not self._dialect.apache_operators and any(each[-1:].isspace() for each in entries):
            self._notes.add(
                "entries end in blanks, which ModSecurity 3 takes as part of them.", position
            )
        return b"".join(line + b"\n" for line in lines)

    def _read_document(self, path: Path) -> bytes:
        content = read_bytes(path)
        if b"XMLSchema" not in content[:4096]:
            return content

        def embedded(reference: re.Match[bytes]) -> bytes:
            name = reference[2].decode("utf-8", "surrogateescape")
            return reference[1] + self._load(name, Position(str(path)), is_list=False).encode()

        return _SCHEMA_REFERENCE.sub(embedded, content)


def named_files(link: Link) -> list[str]:
    operator = link.operator
    if operator is None or operator.name not in _LIST_OPERATORS + XML_VALIDATORS:
        return []
    name = operator.argument.strip()
    if operator.name == "fuzzyHash":
        return [name.rpartition(" ")[0]]
    if operator.name == "pmFromFile" and not find_file(name, link.position):
        return name.split() or [name]
    return [name]


def with_files(link: Link, names: list[str]) -> Link:
    """With these in the place of its `named_files`."""
    assert link.operator is not None
    is_fuzzy = link.operator.name == "fuzzyHash"
    threshold = [link.operator.argument.strip().rpartition(" ")[2]] * is_fuzzy
    return replace(link, operator=replace(link.operator, argument=" ".join(names + threshold)))


def _not_found(name: str) -> str:
    return f"data file '{name}' not found beside the rule file"


def find_file(name: str, position: Position) -> Path | None:
    for path in (Path(position.file).parent / name, Path(name)):
        try:
            if path.is_file():
                return path.resolve()
        except (OSError, ValueError):
            continue
    return None
