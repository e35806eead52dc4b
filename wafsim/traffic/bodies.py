"""What headers say of a body. Loggers drop and cut bodies without a word, and only these tell."""

from wafsim.model.exchange import Headers, find_header

FRAMING_HEADERS = frozenset([b"content-length", b"transfer-encoding"])
METHODS_WITH_BODY = (b"POST", b"PUT", b"PATCH")
_MAX_LENGTH_DIGITS = 18


def declared_length(headers: Headers) -> int | None:
    """None for a body that is chunked, or whose length is not given as a number."""
    if find_header(headers, b"transfer-encoding") is not None:
        return None
    length = (find_header(headers, b"content-length") or b"").strip()
    return int(length) if length.isdigit() and len(length) <= _MAX_LENGTH_DIGITS else None


def is_cut(headers: Headers, body: bytes) -> bool:
    """Whether the headers promise more than `body`."""
    length = declared_length(headers)
    if length is None:
        return not body and find_header(headers, b"transfer-encoding") is not None
    return len(body) < length


def without_content_encoding(headers: Headers) -> Headers:
    """For a body that is decompressed: CRS would skip one that is marked as encoded."""
    return tuple([each for each in headers if each[0].lower() != b"content-encoding"])
