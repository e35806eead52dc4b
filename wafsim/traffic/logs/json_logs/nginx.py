"""JSON that nginx or Apache writes from a template, with the operator's own keys."""

import json
import re
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.traffic.logs import limits, remedies
from wafsim.traffic.logs.assumptions import Logged
from wafsim.traffic.logs.dialect import Dialect, Record
from wafsim.traffic.logs.fields import TARGET_ROLES, logged_from
from wafsim.traffic.logs.json_logs.keys import fields_of, role_of_key
from wafsim.traffic.logs.json_logs.values import text_of
from wafsim.traffic.logs.times import parse_time
from wafsim.traffic.loose_json import load_line

_STRING_OR_BARE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|:([^"{}\[\]]*+)|, *+(?=\})')
_ESCAPE = re.compile(rb"\\(?:x([0-9A-Fa-f]{2})|(v)|.)")
_JSON_WORD = re.compile(rb"null|true|false|[1-9]\d*+(?:\.\d++)?")
_TRACE_ONLY = frozenset(
    ["headers", "body_base64", "label", "expect", "assumed", "truncated", "absent", "production"]
)
_ALSO_IN_TRACES = {"method", "uri", "version", "body", "response", "status", "id", "time"}
_ALSO_IN_TRACES |= {"client", "client_port", "server", "server_port"}
_ONLY_NGINX = re.compile(r"remote_addr|time_local|time_iso8601|body_bytes_sent|http_\w+")
_MEASURES = re.compile(r"(?:request|response|upstream)_\w+|\w*bytes\w*|remote_user|size|duration")


class NginxJson(Dialect):
    name = "nginx-json"
    title = "the JSON form of the other lines"
    remedies = remedies.NGINX
    line_limit = limits.MAX_BODY_LINE_BYTES

    @staticmethod
    def claims_record(record: Record) -> bool:
        if "method" in record and "uri" in record:
            return not _is_trace(record)
        fields = fields_of(record)
        if line := fields.get("request"):
            return b" " in line
        return "method" in fields and not TARGET_ROLES.isdisjoint(fields)

    def parse_line(self, line: bytes) -> Logged:
        if not line.startswith(b"{"):
            raise WafsimError("the line is not JSON")
        return self.parse_record(load_template(line))

    def parse_record(self, record: Record) -> Logged:
        fields = fields_of(record)
        if TARGET_ROLES.isdisjoint(fields):
            raise WafsimError("the record has no key for the request or its URI")
        return logged_from(fields, self.reading)


def load_template(line: bytes) -> Any:
    r"""A template is not JSON if it has \xHH escapes, a bare value such as `-`, or a last comma."""
    try:
        return load_line(line)
    except WafsimError:
        return load_line(_STRING_OR_BARE.sub(_mended, line))


def _mended(token: re.Match[bytes]) -> bytes:
    if token[1] is None:
        return b"" if token[0].startswith(b",") else _ESCAPE.sub(_json_escape, token[0])
    value, following = token[1].strip(), token.string[token.end() : token.end() + 1]
    if not value and following != b"}":
        return token[0]
    comma = b"," if value.endswith(b",") and following == b'"' else b""
    value = value.removesuffix(b",").rstrip()
    if not _JSON_WORD.fullmatch(value):
        value = json.dumps(value.decode("latin-1")).encode()
    return b":" + value + comma


def _json_escape(escape: re.Match[bytes]) -> bytes:
    if escape[1]:
        return (b"\\u00" if escape[1] < b"80" else b"\\udc") + escape[1]
    return b"\\u000b" if escape[2] else escape[0]


def _is_trace(record: Record) -> bool:
    """Either may have just `method`, `uri` and keys of its own, so a log must show two signs."""
    if not _TRACE_ONLY.isdisjoint(record) or isinstance(record.get("response"), dict):
        return True
    signs = [
        key
        for key in record.keys() - _ALSO_IN_TRACES
        if role_of_key(key) or _MEASURES.fullmatch(key[: limits.MAX_NAME_LENGTH])
    ]
    time = text_of(record.get("time"))
    has_written_time = b":" in time and parse_time(time) is not None
    if "status" in record and (has_written_time or any(map(_ONLY_NGINX.fullmatch, signs))):
        return False
    return len(signs) + has_written_time < 2
