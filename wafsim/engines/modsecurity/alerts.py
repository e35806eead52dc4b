"""Reads the rule, the variable and the matched bytes out of libmodsecurity's log lines."""

import os
import re
from typing import NamedTuple

from wafsim.model.outcome import Hit

_MATCHED = re.compile(rb" against variable `(.*?)' \(Value: `(.*)' \)\Z", re.DOTALL)
# Each `o` is an offset and a length in a transformed value, and each `v` those of a variable.
_REFERENCE = re.compile(rb'\[ref "([^"]*)"\]\s*\Z')
_OFFSET = re.compile(rb"o(\d{1,9}),(\d{1,9})")
_UNTRANSFORMED = re.compile(_OFFSET.pattern + rb"(?:o[\d,]+)*v\d+,(\d{1,9})")
_QUOTED = re.compile(rb'\[data "Matched Data: ([^"]{1,400}?) found within ')
_HEX_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


class Alert(NamedTuple):
    rule: str
    hit: Hit | None


class AlertReader:
    def __init__(self, folder: str) -> None:
        # Traffic is quoted in a line before and after the id, and can imitate an id. It cannot
        # imitate the folder's random name.
        name = re.escape(os.fsencode(os.path.basename(folder)))
        self._rule = re.compile(rb'%s[^"]*"\] \[line "\d+"\] \[id "(\d+)"\]' % name)

    def read(self, line: bytes) -> Alert | None:
        """None for a line that comes from no rule, such as that of a body limit."""
        found = self._rule.search(line)
        if found is None:
            return None
        matched = _MATCHED.search(line[: line.rfind(b' [file "', 0, found.start())])
        if matched is None:
            return Alert(found[1].decode(), None)
        value = _unescaped(matched[2])
        hit = Hit.excerpt(_unescaped(matched[1]), value, _span(value, line[found.end() :]))
        return Alert(found[1].decode(), hit)


def _span(value: bytes, fields: bytes) -> tuple[int, int] | None:
    """The line has the value as it was before its transformations, so an offset alone fits it only
    if none changed it. Otherwise the bytes that the rule quotes, as CRS does, must bear it out.
    """
    reference = _REFERENCE.search(fields, max(0, fields.rfind(b'[ref "')))
    if reference is None:
        return None
    if quoted := _QUOTED.search(fields):
        wanted, lowered = _unescaped(quoted[1]).lower(), value.lower()
        starts = [int(at) for at, size in _OFFSET.findall(reference[1]) if int(size) == len(wanted)]
        if starts and lowered.count(wanted) == 1:
            starts.append(lowered.index(wanted))
        start = next((at for at in starts if lowered.startswith(wanted, at)), None)
        return None if start is None else (start, start + len(wanted))
    if plain := _UNTRANSFORMED.fullmatch(reference[1]):
        start, size, whole = map(int, plain.groups())
        if whole == len(value) and 0 < size <= whole - start:
            return start, start + size
    return None


def _unescaped(text: bytes) -> bytes:
    return _HEX_ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), text)
