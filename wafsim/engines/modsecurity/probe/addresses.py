"""Finds where libmodsecurity keeps each rule, from the list that it prints."""

import ctypes
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterable

from wafsim.engines.modsecurity.probe.build import ProbeUnavailableError
from wafsim.seclang.syntax import Rule, Statement

_ENTRY = re.compile(rb"Rule ID: (?:(\d+)|.*:(\d+))--0x([0-9a-f]+)$", re.MULTILINE)


def rule_addresses(
    library: ctypes.CDLL, rules: int, statements: Iterable[Statement]
) -> dict[int, str]:
    """Ids by address. `statements` are those that `rules` was loaded from."""
    entries = [(id_, line, int(at, 16)) for id_, line, at in _ENTRY.findall(_dump(library, rules))]
    addresses = {at: id_.decode() for id_, _, at in entries if id_}
    # A SecAction is listed by its line. So is a marker, but once in each phase.
    times = Counter(line for _, line, _ in entries if line)
    by_line = sorted((int(line), at) for _, line, at in entries if times[line] == 1)
    sec_actions = [
        each.id for each in statements if isinstance(each, Rule) and not each.links[0].operator
    ]
    if len(by_line) != len(sec_actions) or not entries:
        raise ProbeUnavailableError("this library lists its rules in a way that it does not know")
    return addresses | {at: id_ for (_, at), id_ in zip(by_line, sec_actions, strict=True)}


def _dump(library: ctypes.CDLL, rules: int) -> bytes:
    """The library can only print it on standard output."""
    with tempfile.TemporaryFile() as file:
        saved = os.dup(1)
        try:
            os.dup2(file.fileno(), 1)
            library.msc_rules_dump(rules)
        finally:
            os.dup2(saved, 1)
            os.close(saved)
        file.seek(0)
        return file.read()
