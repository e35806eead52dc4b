"""Reads the rule and the variable out of libmodsecurity's log lines."""

import os
import re
from typing import NamedTuple

from wafsim.model.outcome import Hit

_MATCHED = re.compile(rb" against variable `(.*?)' \(Value: `(.*)' \)\Z", re.DOTALL)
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
        hit = matched and Hit.excerpt(_unescaped(matched[1]), _unescaped(matched[2]), None)
        return Alert(found[1].decode(), hit)


def _unescaped(text: bytes) -> bytes:
    return _HEX_ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), text)
