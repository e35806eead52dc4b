"""Whether a SecLang match rests on recorded traffic, or on what a reader filled in or lacked."""

from collections.abc import Iterable

from wafsim.model.exchange import Exchange, Mark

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


def evidence_for(exchange: Exchange, links: Iterable[Iterable[str]]) -> Mark:
    """`links` holds the variables that matched in each link; one sound variable bears a link."""
    for variables in links:
        marks = [_mark_of(exchange, variable) for variable in variables]
        if marks and "recorded" not in marks:
            return marks[0]
    return "recorded"


def _mark_of(exchange: Exchange, variable: str) -> Mark:
    marks = [exchange.mark(part) for part in parts_of(variable)]
    is_one_argument = variable.startswith(("ARGS", "FILES")) and ":" in variable
    if is_one_argument and "assumed" not in marks:
        # It was there, whatever else is missing.
        return "recorded"
    return next((mark for mark in marks if mark != "recorded"), "recorded")
