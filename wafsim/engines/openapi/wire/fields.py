"""Named values, as a query string, a form or a Cookie header holds them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

from wafsim.engines.openapi.limits import MAX_BRACKET_DEPTH
from wafsim.engines.openapi.wire.coercion import Sent, Typed, Untyped
from wafsim.engines.openapi.wire.errors import MalformedError, OverLimitError

_BRACKETS = re.compile(r"(?:\[[^][]*+\])++")
_QUOTED_PAIR = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")


def unescaped(data: bytes, charset: str = "utf-8") -> str:
    return (unquote_to_bytes(data) if b"%" in data else data).decode(charset, "replace")


class Fields:
    """`bracketed` lists the names like `a[b][0]` under their start, `a`."""

    def __init__(self, pairs: Iterable[tuple[str, str | Typed]] = ()) -> None:
        self.sent: dict[str, Sent] = {}
        self.bracketed: dict[str, list[str]] = {}
        for name, value in pairs:
            if name in self.sent:
                self.sent[name].append(value)
                continue
            self.sent[name] = [value]
            if (start := name.find("[")) > 0 and _BRACKETS.fullmatch(name, start):
                self.bracketed.setdefault(name[:start], []).append(name)

    def nested(self, start: str) -> Untyped | None:
        """What was sent under a name, with or without brackets after it."""
        if start not in self.bracketed:
            return self.sent.get(start)
        if start in self.sent:
            raise _mixed()
        members: dict[str, Untyped] = {}
        for name in self.bracketed[start]:
            keys = name[len(start) + 1 : -1].split("][")
            if len(keys) > MAX_BRACKET_DEPTH:
                reason = f"is nested more than {MAX_BRACKET_DEPTH} deep"
                raise OverLimitError("depth of brackets in a name", reason)
            for index, value in enumerate(self.sent[name]):
                _insert(members, [key or str(index) for key in keys], value)
        return members


def _insert(members: dict[str, Untyped], keys: list[str], value: str | Typed) -> None:
    for key in keys[:-1]:
        inner = members.setdefault(key, {})
        if not isinstance(inner, dict):
            raise _mixed()
        members = inner
    sent = members.setdefault(keys[-1], [])
    if not isinstance(sent, list):
        raise _mixed()
    sent.append(value)


def _mixed() -> MalformedError:
    return MalformedError("is sent both as a value and with members in brackets")


def urlencoded_fields(data: bytes, charset: str = "utf-8") -> Fields:
    pairs = (pair.partition(b"=") for pair in data.replace(b"+", b" ").split(b"&") if pair)
    return Fields((unescaped(name, charset), unescaped(value, charset)) for name, _, value in pairs)


def cookie_fields(lines: Iterable[bytes]) -> Fields:
    pairs = (pair.partition(b"=") for line in lines for pair in line.split(b";"))
    return Fields(
        (name.strip().decode("utf-8", "replace"), unescaped(_unquoted(value.strip())))
        for name, equals, value in pairs
        if equals
    )


def _unquoted(value: bytes) -> bytes:
    r"""Django, Flask and Starlette quote a value that has a comma, and write that as `\054`."""
    if len(value) < 2 or not (value.startswith(b'"') and value.endswith(b'"')):
        return value
    return _QUOTED_PAIR.sub(lambda pair: pair[2] or bytes([int(pair[1], 8)]), value[1:-1])
