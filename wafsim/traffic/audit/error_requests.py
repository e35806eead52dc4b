"""As much of a request as a line of an error log holds. The rest is marked, not invented."""

import re
from urllib.parse import quote_from_bytes

from wafsim.traffic.audit.clocks import with_zone
from wafsim.traffic.audit.error_lines import AlertLine
from wafsim.traffic.audit.messages import CORAZA, as_text
from wafsim.traffic.audit.transactions import address, port
from wafsim.traffic.http1.request_line import RequestLine, is_multiplexed, split_request_line
from wafsim.traffic.logs.assumptions import Logged

_CONTEXT = re.compile(rb', client: ([^,]*+)(?:, server: ([^,]*+)(, request: ")?)?')
_REQUEST_END = re.compile(rb'"(?=\Z|, (?:subrequest|upstream|host|referrer): ")')
_VERSION_END = re.compile(rb' HTTP/\d\.\d"')
_HOST, _REFERER = b'", host: "', b'", referrer: "'
_SERVER_NAME = re.compile(rb"[\w-]++(?:\.[\w-]++)++")
_LEGAL_IN_PATH = "/:@!$&'()*+,;="


def logged_request(line: AlertLine) -> Logged | None:
    context = _CONTEXT.search(line.context)
    logged = _from_request_line(line, context) if context and context[3] else None
    logged = logged or _from_uri(line)
    if logged is None:
        return None
    unique_id = line.message.unique_id
    logged.id, logged.time = as_text(unique_id), with_zone(line.time, unique_id)
    # The address is whole once the next field has begun.
    is_whole = context is not None and context[2] is not None
    logged.client = address(context[1] if context and is_whole else line.client)
    logged.client_port = port(line.client_port)
    return logged


def _from_uri(line: AlertLine) -> Logged | None:
    """Coraza logs the target as it was sent, and ModSecurity only the path, decoded."""
    uri = line.message.uri
    if not uri:
        return None
    logged = Logged(RequestLine(b"GET", uri, b"HTTP/1.1"), host=line.host)
    logged.assumed = frozenset(["method", "version"])
    if line.message.engine != CORAZA:
        path = quote_from_bytes(uri, _LEGAL_IN_PATH).encode()
        logged.request = logged.request._replace(uri=path)
        logged.truncated |= {"uri"}
        if path != uri:
            logged.assumed |= {"uri"}
    if line.referer is not None:
        logged.headers = [(b"Referer", line.referer)]
    return logged


def _from_request_line(line: AlertLine, context: re.Match[bytes]) -> Logged | None:
    """nginx escapes nothing here, but takes no blank in a target or a host."""
    text = line.context[context.end() :]
    end = _VERSION_END.search(text) or _REQUEST_END.search(text)
    is_whole = end is not None and (not line.is_cut or end.re is _VERSION_END)
    request = split_request_line(text[: end.end() - 1] if end and is_whole else text)
    if request is None:
        return None
    logged = Logged(request)
    if end and is_whole:
        _add_headers(logged, text[end.end() - 1 :], is_cut=line.is_cut)
    else:
        uri, blank, _ = text.partition(b" ")[2].partition(b" ")
        logged.request = RequestLine(request.method, uri, b"HTTP/1.1")
        logged.assumed |= {"version"}
        if not blank:
            logged.truncated |= {"uri"}
    has_host = any(name == b"Host" for name, _ in logged.headers) or b"host" in logged.not_sent
    if not has_host and _SERVER_NAME.fullmatch(context[2]):
        logged.host = context[2]
        logged.assumed |= {"header:host"}
    return logged


def _add_headers(logged: Logged, text: bytes, *, is_cut: bool) -> None:
    """`text` starts with the quote that ends the request line."""
    before, has_referer, referer = text.partition(_REFERER)
    _, has_host, host = before.partition(_HOST)
    headers = []
    if has_host and (has_referer or not is_cut or b'"' in host):
        headers.append((b"Host", host if has_referer else host.rpartition(b'"')[0]))
    if has_referer:
        headers.append((b"Referer", referer if is_cut else referer.removesuffix(b'"')))
        if is_cut:
            logged.truncated |= {"header:referer"}
    elif not is_cut:
        logged.not_sent |= {b"referer"}
    # In HTTP/2 and HTTP/3 the host comes another way.
    if not has_host and not is_cut and not is_multiplexed(logged.request.version):
        logged.not_sent |= {b"host"}
    logged.headers = headers
