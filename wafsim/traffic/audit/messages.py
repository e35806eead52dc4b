"""The message that an engine logs when a rule matches, as audit and error logs both hold it.

A message quotes the request, not always escaped, so a client can put tags of its own in it. Each
engine's grammar finds the engine's tags; where two readings remain, the alert is given up.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from wafsim.model.production import Alert, Production
from wafsim.traffic.audit import limits
from wafsim.traffic.audit.escapes import unescape_go, unescape_unprintable
from wafsim.traffic.logs.escapes import unescape
from wafsim.traffic.reading import Reading

V2, V3, CORAZA = "modsecurity2", "modsecurity3", "coraza"
CRS = "OWASP_CRS/"
# Version 3 logs nothing of a block by a `nolog` rule or by a size limit, except for the status.
SILENT_BLOCKS = (403, 413)

_ACTION = re.compile(
    rb"Warning\.|Paused Access|Access (?:to \w+ )?allowed|(?P<denied>Access (?:denied|dropped|"
    rb"redirected)(?! \(phase 5)(?: with (?:code|redirection to \S++ using status) "
    rb"(?P<status>\d{3})\b)?)|Access denied|Custom disruptive action"
)
_RULE_TAGS = re.compile(rb'\[line\W{1,3}\d++"\]\W{1,3}\[id\W')
_QUOTED = rb'(?:[^"\\]++|\\.)*+'
_FIRST_TAGS = re.compile(rb'\[file "%s"\] \[line "\d++"\]' % _QUOTED, re.DOTALL)
# The last tag may be cut: version 2 ends a message after 1,023 bytes.
_TAG = re.compile(rb' ?\[(\w++) "(%s)(?:"\]|["\\]?\Z)' % _QUOTED, re.DOTALL)
_V2_LONGEST = 1023
_V2_VARIABLE = re.compile(
    rb'" against "(?=&?[A-Z_]{2})| (?:at|in) (?=&?[A-Z][A-Z_]++(?::|\.\Z| outside range))'
)
_V2_AFTER_VARIABLE = re.compile(rb'\.\Z|" required\.\Z| outside range: ')
_V2_OPERATOR_TAG = re.compile(rb' \[(?:offset|hits) "\d++"\]\Z')
# What the Core Rule Set logs as data. It names the variable where the engine does not.
_FOUND_WITHIN = re.compile(rb" found within ([A-Z][A-Z_]++(?::.{0,200}?)??): ", re.DOTALL)

_V3_FIRST_TAGS = re.compile(
    rb'\[file "[^"]*+"\] \[line "\d++"\] \[id "(\d++)"\] \[rev "[^"]*+"\] \[msg "'
)
_V3_SEVERITY = re.compile(rb'"\] \[severity "-?\d++"\] \[ver "([^"]*+)"\]')
_V3_PATH = re.compile(rb' \[hostname "[^"]*+"\] \[uri "')
_V3_MATCHED = b'Matched "Operator `'
_V3_OMITTED = re.compile(rb" \(\d++ characters omitted\)\Z")
_V3_LONGEST_PATH = 200
_V3_ID = b'"] [unique_id "'

_UNREADABLE = (
    "Alerts that are cut off, or that quote text which imitates an alert, are left out: {}."
)
_TOO_MANY = (
    f"Transactions with over {limits.MAX_ALERTS:,} alerts, of which the first are kept: {{}}."
)


@dataclass(frozen=True, slots=True)
class Message:
    """`is_lost` if it tells of a match whose rule cannot be read. `uri` is as the engine saw it."""

    engine: str
    alert: Alert | None = None
    denied: bool = False
    status: int | None = None
    rule_set: str = ""
    is_lost: bool = False
    uri: bytes | None = None
    unique_id: bytes = b""


def v2_message(text: bytes) -> Message | None:
    """None for a message about something else, such as a parser's error."""
    message = _action(text, V2)
    if message is None:
        return None
    before, tags = _escaped_tags(text, unescape)
    if b"id" not in tags:
        return replace(message, is_lost=len(text) >= _V2_LONGEST or has_rule_tags(text))
    return _with_tags(message, tags, _v2_variable(before))


def coraza_message(text: bytes) -> Message | None:
    message = _action(text, CORAZA)
    if message is None:
        return None
    _, tags = _escaped_tags(text, unescape_go)
    if b"id" not in tags:
        return replace(message, is_lost=True)
    message = _with_tags(message, tags, b"")
    return replace(message, uri=tags.get(b"uri"), unique_id=tags.get(b"unique_id", b""))


def v3_message(text: bytes) -> Message | None:
    """`text` ends with the engine's own unique id, or is cut off before it."""
    message = _action(text, V3)
    if message is None:
        return None
    before_id, has_id, _ = text.rpartition(_V3_ID)
    first = _v3_first_tags(text, before_id if has_id else b"")
    if first is None:
        return replace(message, is_lost=True)
    severity = _V3_SEVERITY.search(text, first.end())
    texts = text[first.end() : severity.start() if severity else None]
    words, _, data = texts.partition(b'"] [data "')
    tags = {
        b"id": first[1],
        b"msg": unescape_unprintable(words),
        b"data": unescape(data),
        b"ver": severity[1] if severity else b"",
    }
    variable = unescape_unprintable(v3_variable(text[: first.start()]))
    return replace(_with_tags(message, tags, variable), uri=_v3_path(before_id, first.end()))


def has_rule_tags(text: bytes) -> bool:
    """Whether a line that cannot be read as an alert seems to have been one."""
    return _RULE_TAGS.search(text) is not None


def v3_variable(match: bytes) -> bytes:
    return match.partition(b"' against variable `")[2].partition(b"' (Value: `")[0]


def make_alert(rule: str, message: bytes, variable: bytes, data: bytes) -> Alert:
    named = None if variable else _FOUND_WITHIN.search(data)
    return Alert(rule, message, named[1] if named else variable, data)


def as_text(value: bytes) -> str:
    return value.decode("utf-8", "replace")


def production(
    messages: Sequence[Message],
    reading: Reading,
    engine: str,
    *,
    complete: bool,
    blocked: bool = False,
    components: Sequence[str] = (),
) -> Production:
    """`components` are the rule sets that the log itself names."""
    alerts = [message.alert for message in messages if message.alert]
    for message in messages:
        if message.is_lost:
            reading.count(_UNREADABLE)
            complete = False
    if len(alerts) > limits.MAX_ALERTS:
        reading.count(_TOO_MANY)
        complete = False
    names = [name for name in (*components, *(each.rule_set for each in messages)) if name]
    return Production(
        tuple(alerts[: limits.MAX_ALERTS]),
        blocked or any(message.denied for message in messages),
        complete,
        engine,
        min(names, key=lambda name: not name.startswith(CRS), default=""),
    )


def _action(text: bytes, engine: str) -> Message | None:
    action = _ACTION.match(text)
    if action is None:
        return None
    status = int(action["status"]) if action["status"] else None
    return Message(engine, denied=bool(action["denied"]), status=status)


def _with_tags(message: Message, tags: dict[bytes, bytes], variable: bytes) -> Message:
    words, data = tags.get(b"msg", b""), tags.get(b"data", b"")
    alert = make_alert(as_text(tags[b"id"]), words, variable, data)
    rule_set = as_text(tags.get(b"ver", b""))
    return Message(message.engine, alert, message.denied, message.status, rule_set)


def _escaped_tags(
    text: bytes, unescaped: Callable[[bytes], bytes]
) -> tuple[bytes, dict[bytes, bytes]]:
    """What precedes the tags, and the tags. Quotes are escaped in them, so the last set is real."""
    start = max((found.start() for found in _FIRST_TAGS.finditer(text)), default=len(text))
    tags: dict[bytes, bytes] = {}
    at = start
    while tag := _TAG.match(text, at):
        if tag[1] != b"tag" and (tag[0].endswith(b'"]') or tag[1] in (b"msg", b"data")):
            tags.setdefault(tag[1], unescaped(tag[2]))
        at = tag.end()
    # Version 2 ends a variable's name with a full stop, so these tags were a part of the name.
    return text[:start], {} if text.startswith(b".", at) else tags


def _v2_variable(match: bytes) -> bytes:
    match = _V2_OPERATOR_TAG.sub(b"", match.rstrip())
    start = _V2_VARIABLE.search(match)
    end = start and _V2_AFTER_VARIABLE.search(match, start.end())
    return unescape(match[start.end() : end.start()]) if start and end else b""


def _v3_first_tags(text: bytes, before_id: bytes) -> re.Match[bytes] | None:
    """Version 3 leaves quotes as they are in the variable, the value, the message and the path."""
    found = list(_V3_FIRST_TAGS.finditer(text))
    if len(found) > 1 and _V3_MATCHED not in text[: found[0].start()]:
        return found[0]  # Only that wording quotes the request before the tags.
    if _V3_MATCHED in text:
        found = [each for each in found if text.endswith(b"' ) ", 0, each.start())] or found
    if len(found) > 1:
        path = _V3_PATH.search(text, found[0].end(), found[1].start())
        is_in_path = path is not None and _v3_path(before_id, path.start()) is not None
        return found[0] if is_in_path else None
    return found[0] if found else None


def _v3_path(before_id: bytes, at: int) -> bytes | None:
    start = _V3_PATH.search(before_id, at)
    if start is None:
        return None
    path = unescape_unprintable(_V3_OMITTED.sub(b"", before_id[start.end() :]))
    return path if len(path) <= _V3_LONGEST_PATH else None
