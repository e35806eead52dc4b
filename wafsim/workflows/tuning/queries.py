"""A pattern for the queries that an exclusion of the whole URI is to hold for.

The URI holds every parameter, so to exclude it would hide an attack in any of them. Only the
parameters that the rule objected to may hold anything; the others keep to the marks seen in them.
"""

import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote_to_bytes

from wafsim.workflows.tuning.escaping import literal

_MOST_NAMES = 50
_LONGEST_NAME = 100
_MARK = re.compile(rb"%[0-9A-Fa-f]{2}|[^A-Za-z0-9_-]")


def query_pattern(queries: Iterable[tuple[bytes | None, Collection[bytes]]]) -> str:
    """Each query comes with the decoded names of the parameters that the rule objected to."""
    marks: dict[bytes, set[bytes]] = {}
    free: set[bytes] = set()
    has_query = False
    for query, objected in queries:
        has_query |= query is not None
        for parameter in query.split(b"&") if query else ():
            name, _, value = parameter.partition(b"=")
            marks.setdefault(name, set()).update(_MARK.findall(value))
            if unquote_to_bytes(name.replace(b"+", b" ")) in objected:
                free.add(name)
    if not has_query:
        return r"\z"
    free = set(sorted(name for name in free if len(name) <= _LONGEST_NAME)[:_MOST_NAMES])
    others = [name for name in marks if name not in free]
    choices = [f"{literal(name)}(?:={_anything(marks[name])})?" for name in sorted(free)]
    if len(others) > _MOST_NAMES or any(len(name) > _LONGEST_NAME for name in others):
        # Such as cache busters, whose names never repeat.
        seen = {mark for name in others for mark in (*marks[name], *_MARK.findall(name))}
        choices.append(_made_of(seen | {b"="}))
    else:
        choices += [f"{literal(name)}(?:={_made_of(marks[name])})?" for name in sorted(others)]
    return rf"(?:\?(?:(?:{'|'.join(choices)})(?:&|\z))*+)?\z"


def _anything(seen: Collection[bytes]) -> str:
    """Some applications end a parameter at a semicolon, and all at a number sign."""
    return "[^&" + "".join(literal(mark) for mark in (b"#", b";") if mark not in seen) + "]*+"


def _made_of(marks: Collection[bytes]) -> str:
    # A lone percent sign must not open the way for every escape.
    words = [r"\x25(?![0-9A-Fa-f]{2})" if mark == b"%" else literal(mark) for mark in sorted(marks)]
    return f"(?:{'|'.join(['[A-Za-z0-9_-]++', *words])})*+" if words else "[A-Za-z0-9_-]*+"
