"""Parts B and F of an audit log entry: a first line, and then headers."""

from wafsim.model.exchange import Headers
from wafsim.traffic.limits import MAX_HEADER_LINES


def split_head(part: bytes) -> tuple[bytes, Headers]:
    """Gives one header more than is allowed, if there are so many."""
    first, _, rest = part.partition(b"\n")
    return first, split_headers(rest)


def split_headers(text: bytes) -> Headers:
    headers = []
    for line in text.split(b"\n", MAX_HEADER_LINES + 1)[: MAX_HEADER_LINES + 1]:
        # The name of one of HTTP/2's pseudo-headers starts with a colon.
        colon = line.find(b":", 1)
        if colon > 0:
            headers.append((line[:colon], line[colon + 1 :].strip(b" ")))
    return tuple(headers)
