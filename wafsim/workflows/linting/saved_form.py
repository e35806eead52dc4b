"""Notes on files that wafsim reads as they are saved, and a server does not."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from wafsim.model.errors import Position
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.files import read_bytes, read_rule_text
from wafsim.seclang.notes import Notes

_FORMS = {
    codecs.BOM_UTF8: "with a byte order mark",
    codecs.BOM_UTF16_LE: "in UTF-16",
    codecs.BOM_UTF16_BE: "in UTF-16",
    b"\x1f\x8b": "compressed",
}
_ONLY_APACHE = re.compile(r"(?i)<\w|(?:IncludeOptional|Define|ServerRoot|LoadModule)\b")


def note_saved_form(file: Path, dialect: Dialect, notes: Notes) -> None:
    # A pipe has nothing left to read, and is not what a server loads.
    if not file.is_file():
        return
    content = read_bytes(file)
    for start, form in _FORMS.items():
        if content.startswith(start):
            notes.add(f"no server loads a file that is saved {form}.", Position(str(file)))
    for number, line in enumerate(re.split(r"\r\n?|\n", read_rule_text(file)), 1):
        for remark in _remarks(line.lstrip(), dialect):
            notes.add(remark, Position(str(file), number))


def _remarks(line: str, dialect: Dialect) -> Iterator[str]:
    if not line.startswith("#") and line.rstrip(" \t").endswith("\\") and line[-1] != "\\":
        yield "no server loads a line that has blanks after its closing backslash."
    if not dialect.apache_quoting and _ONLY_APACHE.match(line):
        yield "libmodsecurity does not load Apache's own syntax. For Apache, use --dialect v2."
