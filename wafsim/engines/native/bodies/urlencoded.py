"""Query strings and `application/x-www-form-urlencoded` bodies."""

from collections.abc import Iterator

from wafsim.engines.native.transformations.escapes import url_decode


def parse_urlencoded(text: bytes, separator: bytes) -> Iterator[tuple[bytes, bytes]]:
    """An empty piece is an argument with no name, except at the very end."""
    start = 0
    while start < len(text):
        end = text.find(separator, start)
        if end < 0:
            end = len(text)
        name, _, value = text[start:end].partition(b"=")
        yield url_decode(name), url_decode(value)
        start = end + len(separator)
