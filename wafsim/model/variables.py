"""The parts of an exchange that stand behind ModSecurity's names for variables."""

from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from wafsim.model.exchange import Exchange, Mark
from wafsim.model.production import Alert

# The first prefix that fits decides. Variables that derive from other matches have no parts.
_PARTS: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...] = (
    (("REQUEST_COOKIES",), ("header:cookie",)),
    (("SERVER_NAME",), ("header:host",)),
    (("AUTH_TYPE", "REMOTE_USER"), ("header:authorization",)),
    (("REQBODY_PROCESSOR_",), ("body",)),
    (("REQBODY_PROCESSOR",), ("header:content-type",)),
    (("ARGS_GET", "QUERY_STRING", "REQUEST_URI", "PATH_INFO"), ("uri",)),
    (("REQUEST_FILENAME", "REQUEST_BASENAME"), ("uri",)),
    (("ARGS_POST", "FILES", "MULTIPART", "REQBODY", "REQUEST_BODY", "XML"), ("body",)),
    (("INBOUND", "STREAM_INPUT"), ("body",)),
    (("ARGS", "URLENCODED_ERROR"), ("uri", "body")),
    (("FULL_REQUEST",), ("headers", "body")),
    (("REQUEST_LINE",), ("method", "uri", "version")),
    (("REQUEST_METHOD",), ("method",)),
    (("REQUEST_PROTOCOL",), ("version",)),
    (("RESPONSE_STATUS", "RESPONSE_PROTOCOL", "STATUS"), ("response",)),
    (("RESPONSE_HEADERS", "RESPONSE_CONTENT_TYPE"), ("response.headers",)),
    (("RESPONSE", "OUTBOUND", "STREAM_OUTPUT"), ("response.body",)),
    (("REMOTE_ADDR", "REMOTE_HOST", "USERAGENT_IP", "GEO"), ("client",)),
    (("IP",), ("client", "time")),
    (("TIME",), ("time",)),
)


def parts_of(variable: str) -> tuple[str, ...]:
    """The parts of an exchange behind a name such as `ARGS` or `&REQUEST_HEADERS:Host`."""
    collection, _, key = variable.lstrip("&").partition(":")
    if collection.startswith("REQUEST_HEADERS"):
        return (f"header:{key.lower()}",) if key and not key.startswith("/") else ("headers",)
    return next((parts for prefixes, parts in _PARTS if collection.startswith(prefixes)), ())


def alert_evidence(exchange: Exchange, alert: Alert, rule_parts: Sequence[str]) -> Mark:
    """Whether the exchange holds what a rule matched in production.

    Where the alert names no part, it may have been any that the rule reads.
    """
    parts = parts_of(alert.variable.decode("utf-8", "surrogateescape")) or rule_parts
    if not parts and exchange.production and not exchange.production.complete:
        parts = ("headers", "body")  # A sum of scores, whose terms were not logged.
    collection, _, name = alert.variable.partition(b":")
    if collection in (b"ARGS", b"ARGS_NAMES") and name:
        query = unquote_to_bytes(exchange.uri.partition(b"?")[2].replace(b"+", b" "))
        parts = ["uri"] if b"&%s=" % name in b"&%s=" % query else parts
    marks = (exchange.mark(part) for part in parts)
    return next((mark for mark in marks if mark != "recorded"), "recorded")
