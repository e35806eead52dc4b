"""One line of an error log: whose it is, its engine's message, and what it says of the request."""

import re
from dataclasses import dataclass, replace

from wafsim.model.errors import WafsimError
from wafsim.traffic.audit.clocks import agrees
from wafsim.traffic.audit.fields import Fields
from wafsim.traffic.audit.messages import V2, V3, Message, coraza_message, v2_message, v3_message
from wafsim.traffic.logs.escapes import unescape
from wafsim.traffic.logs.times import Moment, parse_time
from wafsim.traffic.loose_json import load_line

NGINX, APACHE, OTHER = "nginx", "apache", "other"

# In syslog, nginx may and Apache does leave out the time.
_NGINX = re.compile(
    rb"(?P<time>\d{4}/\d\d/\d\d \d\d:\d\d:\d\d)? ?\[[a-z]{4,6}\] (?P<pid>\d++)#\d++: "
    rb"(?:\*(?P<connection>\d++) )?"
)
_APACHE = re.compile(
    rb"(?:\[(?P<time>[^\]]{19,40})\] ?)?\[(?:-|\w*+):?"
    rb"(?:(?<=:)(?:emerg|alert|crit|error|warn|notice|info|debug|trace\d)"
    rb"|(?<=\[error)|(?<=\[warn)|(?<=\[notice))\] (?(time)|(?=\[pid ))"
)
_BEFORE_MESSAGE = re.compile(
    rb"(?:(?:\[[^\]]{0,80}\]|[\w.]++\(\d++\):|\d[\w.:]{6,50}|[\w-]{24,28}) ){0,8}ModSecurity: "
)
_CLIENT = re.compile(rb"\[(?:client|remote) ([\w.:]++)\]")
_QUOTED = rb'(?:[^"\\]++|\\.)*+'
_V2_END = re.compile(
    rb' \[hostname "([^"]*+)"\](?: \[username "%s"\])? \[uri "(%s)"\] \[unique_id "([^"]*+)"\]'
    rb"(?=\Z|, referer:? |, client: | while )" % (_QUOTED, _QUOTED),
    re.DOTALL,
)
_V3_ID = rb'"\] \[unique_id "([^"\s]{1,128})"\]'
_V3_END = re.compile(_V3_ID + rb' \[ref "[^"]*+"\](?=\Z|, client: | while )')
_V3_CUT_END = re.compile(_V3_ID + rb'(?: \[ref "[^"]*+"?\]?| ?\[?[ref ]{0,4})[, a-z:]{0,9}\Z')
_REFERER = re.compile(rb", referer:? ")
_CORAZA = re.compile(rb'\[client "([^"]*+)"\] Coraza: ')
_LEADING_TIME = re.compile(
    rb"\W{0,8}(\d{4}[/-]\d\d[/-]\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-][\d:]{4,5})?)"
)
# nginx ends a line after 2,047 bytes, of which the last few may be blanks that were trimmed.
_NGINX_LONGEST = 2045


@dataclass(frozen=True, slots=True)
class AlertLine:
    """`context` is what nginx adds about the request. The message may lack its unique id."""

    server: str
    message: Message
    time: Moment | None
    client: bytes = b""
    client_port: int = 0
    host: bytes | None = None
    referer: bytes | None = None
    connection: tuple[bytes, bytes] | None = None
    context: bytes = b""
    is_cut: bool = False


def server_of(line: bytes) -> str | None:
    """The web server in whose error log the line is, if it is nginx or Apache."""
    return NGINX if _NGINX.match(line) else APACHE if _APACHE.match(line) else None


def alert_line(line: bytes) -> AlertLine | None:
    """None for a line that tells of no match."""
    if b"ModSecurity: " in line:
        start = _NGINX.match(line) or _APACHE.match(line)
        before = start and _BEFORE_MESSAGE.match(line, start.end())
        if start and before:
            return _modsecurity_line(line, start, before)
    return _coraza_line(line) if b"] Coraza: " in line else None


def _modsecurity_line(
    line: bytes, start: re.Match[bytes], before: re.Match[bytes]
) -> AlertLine | None:
    time, text = parse_time(start["time"] or b""), line[before.end() :]
    client, client_port = _client(before[0])
    if start.re is _APACHE:
        # Apache escapes what the engine has escaped already.
        text = unescape(text)
        found = _v2(text, time) or _v3(text, time, is_cut=False)
        if found is None:
            return None
        message, host, rest = found
        referer = _REFERER.match(rest)
        referred = rest[referer.end() :] if referer else None
        return AlertLine(APACHE, message, time, client, client_port, host, referred)
    is_cut = len(line) >= _NGINX_LONGEST
    found = _v3(text, time, is_cut=is_cut) if b' [rev "' in text else None
    found = found or _v2(text, time) or _v3(text, time, is_cut=is_cut)
    if found is None:
        return None
    message, host, rest = found
    connection = (start["pid"], start["connection"]) if start["connection"] else None
    return AlertLine(NGINX, message, time, client, 0, host, None, connection, rest, is_cut)


def _client(prefix: bytes) -> tuple[bytes, int]:
    """Apache 2.4 gives address and port, without brackets; the engine repeats the address."""
    first, *others = _CLIENT.findall(prefix) or [b""]
    address, _, port = first.rpartition(b":")
    has_port = b"[pid " in prefix and address and port.isdigit() and first not in others
    return (address, int(port[:6])) if has_port else (first, 0)


def _genuine(ends: list[re.Match[bytes]], time: Moment | None) -> re.Match[bytes] | None:
    """A header or a name can imitate the end of a message, but hardly the second in its id."""
    if len(ends) > 1:
        ends = [end for end in ends if agrees(time, end.groups()[-1])]
    return ends[0] if len(ends) == 1 else None


def _v2(text: bytes, time: Moment | None) -> tuple[Message, bytes | None, bytes] | None:
    ends = list(_V2_END.finditer(text))
    end = _genuine(ends, time)
    message = v2_message(text[: end.start()] if end else text) if ends else None
    if message is None:
        return None
    if end is None:
        return Message(V2, is_lost=True), None, b""
    message = replace(message, uri=unescape(end[2]), unique_id=end[3])
    return message, unescape(end[1]) or None, text[end.end() :]


def _v3(
    text: bytes, time: Moment | None, *, is_cut: bool
) -> tuple[Message, bytes | None, bytes] | None:
    """Its `hostname` tag is of no use: in version 3.0.9 that is the server's address."""
    ends = list(_V3_END.finditer(text)) or list(_V3_CUT_END.finditer(text) if is_cut else ())
    end = _genuine(ends, time)
    message = v3_message(text[: end.end()] if end else text)
    if message is None:
        return None
    if end is not None:
        return replace(message, unique_id=end[1]), None, text[end.end() :]
    if is_cut and not ends:
        return message, None, b""
    return (Message(V3, is_lost=True), None, b"") if ends or message.alert else None


def _coraza_line(line: bytes) -> AlertLine | None:
    """Caddy and HAProxy's agent log the message in JSON; Envoy and others put a time before it."""
    time = None
    if line.startswith(b"{"):
        try:
            record = Fields(load_line(line))
        except WafsimError:
            return None
        if "method" in record and "uri" in record:
            return None
        line = record.text("msg") or record.text("message")
        time = parse_time(record.text("ts") or record.text("time") or record.text("timestamp"))
    found = _CORAZA.search(line)
    if found is None:
        return None
    prefix = line[: found.start()]
    if leading := _LEADING_TIME.match(prefix):
        time = parse_time(leading[1])
    # An access log, or a test that expects the message, only quotes it.
    if prefix and (b'"' in prefix or not (leading or prefix.startswith(b"wasm log"))):
        return None
    message = coraza_message(line[found.end() :])
    return None if message is None else AlertLine(OTHER, message, time, found[1])
