"""An exchange as the JSON text of one line of a trace, in ASCII. Only `position` is lost.

The text is put together directly, which is three times as fast as `json.dumps` and gives the same.
"""

import json
from binascii import b2a_base64
from functools import lru_cache
from json.encoder import encode_basestring_ascii as quoted

from wafsim.model.exchange import FULLY_RECORDED, Exchange, Expectation, Provenance, Response
from wafsim.model.production import Production
from wafsim.model.remembered import Remembered
from wafsim.model.trace import ALERT_TEXTS, MARKS

_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r")) + b"\x7f"
_PRODUCTION_FACTS = ("blocked", "complete", "engine", "rule_set")


def trace_text(e: Exchange) -> str:
    text = f'{{"id": {quoted(e.id)}, ' if e.id else "{"
    if e.time is not None:
        text += f'"time": {e.time!r}, '
    if e.client is not None:
        text += f'"client": {quoted(e.client)}, '
    if e.client_port is not None:
        text += f'"client_port": {e.client_port}, '
    if e.server is not None:
        text += f'"server": {quoted(e.server)}, '
    if e.server_port is not None:
        text += f'"server_port": {e.server_port}, '
    rest = ""
    if response := e.response:
        rest = f', "response": {{"status": {response.status}, {_message(response)}}}'
    if e.wire_sent is not None:
        rest += f', "wire_sent": {e.wire_sent}'
    if e.wire_received is not None:
        rest += f', "wire_received": {e.wire_received}'
    if e.label:
        rest += f', "label": "{e.label}"'
    if e.expect:
        rest += f', "expect": {_expectation(e.expect)}'
    if e.production:
        rest += f', "production": {_production(e.production)}'
    if e.provenance is not FULLY_RECORDED:
        rest += _marks(e.provenance)
    return (
        f'{text}"method": {_WORDS[e.method]}, "uri": {_string(e.uri)}, '
        f'"version": {_WORDS[e.version]}, {_message(e)}{rest}}}'
    )


def with_id(text: str, identifier: str) -> str:
    """`text` is that of an exchange without one."""
    return f'{{"id": {quoted(identifier)}, {text[1:]}'


def _string(data: bytes) -> str:
    return quoted(data.decode("utf-8", "surrogateescape"))


def _header(header: tuple[bytes, bytes]) -> str:
    return f"[{_WORDS[header[0]]}, {quoted(header[1].decode('utf-8', 'surrogateescape'))}]"


_WORDS = Remembered(_string, 512)
_written = Remembered(_header, 1024).__getitem__


def _message(message: Exchange | Response) -> str:
    headers, body = ", ".join(map(_written, message.headers)), message.body
    if not body:
        return f'"headers": [{headers}]'
    if len(body.translate(None, _CONTROL_BYTES)) == len(body):
        try:
            return f'"headers": [{headers}], "body": {quoted(body.decode())}'
        except UnicodeDecodeError:
            pass
    return f'"headers": [{headers}], "body_base64": "{b2a_base64(body, newline=False).decode()}"'


def _expectation(expect: Expectation) -> str:
    flags = {"isolated": expect.isolated or None, "blocked": expect.blocked}
    given = {key: value for key, value in flags.items() if value is not None}
    return json.dumps({"match": expect.match, "no_match": expect.no_match, **given})


def _production(production: Production) -> str:
    alerts = [
        {"rule": alert.rule}
        | {key: getattr(alert, key).decode("utf-8", "surrogateescape") for key in ALERT_TEXTS}
        for alert in production.alerts
    ]
    facts = {key: getattr(production, key) for key in _PRODUCTION_FACTS}
    return json.dumps({"alerts": alerts, **facts})


@lru_cache(maxsize=32)
def _marks(provenance: Provenance) -> str:
    listed = ((mark, sorted(getattr(provenance, mark))) for mark in MARKS)
    return "".join(f', "{mark}": {json.dumps(parts)}' for mark, parts in listed if parts)
