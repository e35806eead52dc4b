"""The index of a concurrent audit log: a line for each entry, which names the entry's file."""

import re
from collections.abc import Iterator

from wafsim.model.exchange import Exchange
from wafsim.traffic.content import Content
from wafsim.traffic.reading import Reading

_PATH = rb"[/\\]\d{8}-\d{4}[/\\](\d{8}-\d{6}-[^\s/\\\"]++)"
# ModSecurity adds an offset, a size, a hash, and L if it shortened the line.
_LINE_END = re.compile(_PATH + rb"(?: \d++ [\d.]++(?: md5:\w*+)?(?: L)?)?\Z")
# Coraza spreads the rest over three more lines: the addresses and time, the request, the status.
_CORAZA_LINE = re.compile(rb'\S*+ \S*+ - - \[\d{4}/[^\]]++\]|".*"|\d{1,3}', re.DOTALL)
_SAMPLE_LINES = 12
_END_BYTES = 1024

NO_ENTRIES = (
    "it is the index of a concurrent audit log, and none of the files that it names is at hand; "
    "name the SecAuditLogStorageDir directory as well, or the directory above both"
)


def entry_name(line: bytes) -> bytes | None:
    """Only the last component: the path may be another machine's, or a client's doing."""
    found = _LINE_END.search(line[-_END_BYTES:])
    if found is None:
        return None
    # In an access log, a path can end a line too. Coraza's line has the unique id before it.
    has_size = not found[0].endswith(found[1])
    return found[1] if has_size or found[1][16:] + b" - " in line else None


def is_filler(line: bytes) -> bool:
    return _CORAZA_LINE.fullmatch(line) is not None


def recognises(content: Content) -> bool:
    lines = [line for line in content.sample[:_SAMPLE_LINES] if not is_filler(line)]
    named = sum(entry_name(line) is not None for line in lines)
    return named > 0 and 2 * named >= len(lines)


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    """An index that has entries beside it is read as a store, and never comes here."""
    reading.why_empty = NO_ENTRIES
    return iter(())
