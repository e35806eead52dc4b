"""The variables of phases 3 and 4."""

from wafsim.engines.connection import response_protocol
from wafsim.engines.native.transaction import Transaction
from wafsim.model.exchange import Response

_EMPTY = Response()


def load_response_head(transaction: Transaction) -> None:
    exchange, scalars = transaction.exchange, transaction.scalars
    response, is_apache = exchange.response or _EMPTY, transaction.dialect.apache_request
    status = b"%d" % response.status
    scalars |= {
        "RESPONSE_STATUS": status,
        "STATUS": status,
        "STATUS_LINE": status,
        "RESPONSE_PROTOCOL": b"HTTP/1.1" if is_apache else response_protocol(exchange),
    }
    transaction.add_named("RESPONSE_HEADERS", response.headers)
    for name, value in response.headers:
        if name.lower() == b"content-type":
            scalars["RESPONSE_CONTENT_TYPE"] = value if is_apache else value.partition(b";")[0]


def load_response_body(transaction: Transaction) -> bool:
    """Returns whether phase 4 runs."""
    settings, scalars = transaction.settings, transaction.scalars
    scalars["RESPONSE_BODY"] = b""
    is_read = settings.response_body_access or transaction.dialect.limits_response_without_access
    if not (is_read and _has_inspected_type(transaction)):
        return not transaction.dialect.body_access_gates_phases
    body = (transaction.exchange.response or _EMPTY).body
    if settings.response_body_access:
        scalars["OUTBOUND_DATA_ERROR"] = b"0"
    if settings.response_body_limit and len(body) > settings.response_body_limit:
        scalars["OUTBOUND_DATA_ERROR"] = b"1"
        rejects = settings.response_limit_action == "Reject" and settings.rule_engine == "On"
        if rejects or settings.response_body_access:
            transaction.hit_limit("SecResponseBodyLimit")
        if rejects:
            transaction.block(None)
            return False
        partial = settings.response_limit_action == "ProcessPartial"
        keeps_start = partial or transaction.dialect.apache_body_parsers
        body = body[: settings.response_body_limit] if keeps_start else b""
    if not settings.response_body_access:
        return False
    scalars["RESPONSE_BODY"] = body
    if settings.streams_response:
        scalars["STREAM_OUTPUT_BODY"] = body
    if not transaction.dialect.apache_request:
        scalars["RESPONSE_CONTENT_LENGTH"] = b"%d" % len(body)
    return True


def _has_inspected_type(transaction: Transaction) -> bool:
    types = transaction.settings.response_mime_types
    written = transaction.scalars.get("RESPONSE_CONTENT_TYPE", b"").decode("latin-1")
    if types is None or not transaction.dialect.apache_request:
        return types is None or written in types
    media_type = written.partition(";")[0].strip().lower() or "null"
    return media_type in map(str.lower, types)
