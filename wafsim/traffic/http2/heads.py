"""Turns HTTP/2 fields into the request line and headers that a server shows to its WAF."""

from wafsim.traffic import limits
from wafsim.traffic.http1.inbox import Stamp
from wafsim.traffic.http1.message import Message
from wafsim.traffic.http1.request_line import RequestLine
from wafsim.traffic.http1.transaction import Transaction
from wafsim.traffic.http2.fields import Field

_OF_A_REQUEST = frozenset((b":method", b":path", b":authority", b":scheme", b":protocol"))


def request(fields: list[Field], size: int, start: Stamp, *, is_cut: bool) -> Transaction | None:
    """None if it is cut off before its method or target.

    A pseudo-header that is unknown or repeated stays among the headers; a missing one is empty.
    """
    pseudo: dict[bytes, bytes] = {}
    headers: list[Field] = []
    crumbs: list[bytes] = []
    cookie_at = 0
    for field in fields:
        name = field[0]
        if name in _OF_A_REQUEST and name not in pseudo:
            pseudo[name] = field[1]
        elif name == b"cookie":
            cookie_at = cookie_at if crumbs else len(headers)
            crumbs.append(field[1])
        else:
            headers.append(field)
    method, uri, host = pseudo.get(b":method"), pseudo.get(b":path"), pseudo.get(b":authority")
    if uri is None and method == b"CONNECT":
        uri = host
    if is_cut and (method is None or uri is None):
        return None
    if crumbs:
        # More crumbs may have followed, and only the last header can be marked as cut.
        headers.insert(len(headers) if is_cut else cookie_at, (b"cookie", b"; ".join(crumbs)))
    if host is not None and (b"host", host) not in headers:
        headers.insert(0, (b"host", host))
    message = _message(limits.MAX_REQUEST_BODY_BYTES, headers, size, is_cut)
    message.last_header_cut = is_cut and bool(crumbs) and len(headers) <= limits.MAX_HEADER_LINES
    return Transaction(RequestLine(method or b"", uri or b"", b"HTTP/2.0"), start, False, message)


def response(fields: list[Field], size: int, *, is_cut: bool) -> tuple[int, Message] | None:
    """None for an interim response, or one without a status."""
    name, status = fields[0] if fields else (b"", b"")
    if name != b":status" or not (len(status) == 3 and status.isdigit()) or status < b"200":
        return None
    return int(status), _message(limits.MAX_RESPONSE_BODY_BYTES, fields[1:], size, is_cut)


def _message(body_limit: int, headers: list[Field], size: int, is_cut: bool) -> Message:
    is_cut = is_cut or len(headers) > limits.MAX_HEADER_LINES
    kept = headers[: limits.MAX_HEADER_LINES]
    return Message(body_limit, kept, headers_cut=is_cut, head_bytes=size)
