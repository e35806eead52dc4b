"""Serial audit logs in the native format of ModSecurity 2, ModSecurity 3 and Coraza."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from wafsim.model.exchange import Exchange
from wafsim.model.production import Alert
from wafsim.traffic.audit import framing
from wafsim.traffic.audit.messages import (
    CORAZA,
    SILENT_BLOCKS,
    V2,
    V3,
    Message,
    as_text,
    production,
)
from wafsim.traffic.audit.parts import Parts
from wafsim.traffic.audit.trailer import coraza_messages, modsecurity_trailer
from wafsim.traffic.audit.transactions import Sanitised, Transactions
from wafsim.traffic.audit.uploads import file_names, multipart_body
from wafsim.traffic.audit.window import BOUNDARY, SUMMARY, is_coraza
from wafsim.traffic.content import Content
from wafsim.traffic.logs.assumptions import Logged
from wafsim.traffic.logs.wrappers import unwrapped_sample
from wafsim.traffic.reading import Reading

_ANY_BOUNDARY = re.compile(rb"-[ABZ]--")
_RULE_ID = re.compile(rb"^Sec(?:Rule|Action)\b.*?[\"', ]id:'?(\d++)", re.MULTILINE)
_STARRED = re.compile(rb"(?:^|[?&])([^=&?]*+)=\*{3,}+(?=&|\Z)")

_WRAPPED = (
    "it is a serial audit log with a prefix on each line, which does not keep the bodies; save it "
    "without, as `docker logs` and `kubectl logs` do, or set SecAuditLogFormat JSON"
)
_CUT = "Entries that end early, whose missing parts are marked: {}."
_INTERLEAVED = (
    "Entries that another process wrote into, whose interrupted parts are marked: {}. "
    "SecAuditLogType Concurrent avoids that."
)


def recognises(content: Content) -> bool:
    return bool(_ANY_BOUNDARY.search(content.head)) and _has_entry(
        unwrapped_sample(content), content
    )


def starts_in_entry(content: Content) -> bool:
    """Whether the first boundary continues an entry. If not, a raw request may be quoting one."""
    first = BOUNDARY.search(content.head)
    return first is not None and first[3] not in b"AB" and recognises(content)


def read(content: Content, reading: Reading) -> Iterator[Exchange]:
    if not any(BOUNDARY.fullmatch(line + b"\n") for line in content.sample):
        reading.why_empty = _WRAPPED
        return iter(())
    chunks = content.chunks
    if content.newline == b"\r":
        chunks = (chunk.replace(b"\r", b"\r\n") for chunk in chunks)
    return exchanges(chunks, reading.path, Transactions(reading))


def exchanges(chunks: Iterator[bytes], path: str, transactions: Transactions) -> Iterator[Exchange]:
    reading = transactions.reading
    for entry in framing.entries(chunks, path, reading):
        parts = Parts(entry)
        logged = parts.request()
        if logged is None:
            reading.skip(parts.why_no_request(), entry.position)
            continue
        if entry.is_interleaved or not entry.has_ended:
            reading.count(_INTERLEAVED if entry.is_interleaved else _CUT)
        parts.add_response(logged)
        if entry.is_coraza:
            _add_coraza_alerts(logged, parts, reading)
        else:
            _add_modsecurity_alerts(logged, parts, transactions)
        yield transactions.exchange(logged, entry.position, is_json=False)


def _has_entry(sample: list[bytes], content: Content) -> bool:
    for line, following in zip_longest(sample, sample[1:], fillvalue=b""):
        found = BOUNDARY.fullmatch(line + b"\n")
        if found is None:
            continue
        opens = bool(SUMMARY.match(following)) or (found[3] == b"B" and is_coraza(found[1]))
        # YAML indents the text that it quotes.
        is_indented = b"  " + line in content.head and b"\n" + line not in b"\n" + content.head
        if (opens or found[3] == b"Z") and not (is_indented and line in content.sample):
            return True
    return False


def _add_modsecurity_alerts(logged: Logged, parts: Parts, transactions: Transactions) -> None:
    trailer = modsecurity_trailer(parts.lines("H"))
    engine = trailer.engine or (V3 if parts.entry.opening.is_v3 else V2)
    is_intercepted = trailer.fields.get(b"Action", b"").startswith(b"Intercepted")
    is_denied = any(message.denied for message in trailer.messages)
    may_be_silent = engine == V3 and logged.status in SILENT_BLOCKS and not is_denied
    logged.production = production(
        trailer.messages,
        transactions.reading,
        engine,
        complete=parts.is_whole("H") and not may_be_silent,
        blocked=trailer.is_blocked(logged.status, is_intercepted),
        components=trailer.components,
    )
    if engine != V2:
        return
    if "I" in parts.entry.parts and not logged.body and not parts.entry.opening.is_v3:
        fields, files = parts.lines("I").rstrip(b"\n"), file_names(parts.lines("J"))
        transactions.mark_rebuilt(logged, multipart_body(tuple(logged.headers), fields, files))
    if parts.is_whole("H"):
        kinds = (b"Args", b"Request-Headers", b"Response-Headers")
        hidden = Sanitised(*(trailer.names(b"Sanitised-" + kind) for kind in kinds))
    else:
        hidden = Sanitised(
            _STARRED.findall(logged.request.uri + b"&" + (logged.body or b"")),
            [name for name, value in logged.headers if len(value) > 2 and not value.strip(b"*")],
        )
    transactions.mark_sanitised(logged, hidden)


def _add_coraza_alerts(logged: Logged, parts: Parts, reading: Reading) -> None:
    messages = coraza_messages(parts.lines("H"), logged.id.encode(), is_escaped=parts.is_escaped)
    is_complete = parts.is_whole("H") and not parts.is_early_coraza
    if not messages and not is_complete:
        # Part K has the text of the rules that matched.
        rules = dict.fromkeys(_RULE_ID.findall(parts.lines("K")))
        messages = [Message(CORAZA, Alert(rule.decode())) for rule in rules]
    elif messages and not logged.id:
        logged.id = as_text(messages[0].unique_id)
    # A request without a response was stopped, perhaps by a `nolog` rule.
    if parts.is_whole("F") and logged.status is None and not any(each.denied for each in messages):
        is_complete = False
    logged.production = production(messages, reading, CORAZA, complete=is_complete)
