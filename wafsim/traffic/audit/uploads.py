"""Rebuilds a multipart body from ModSecurity 2's parts I and J.

They keep the fields, and the names of the files. The files' content and field names are lost.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote_to_bytes

from wafsim.model.exchange import Headers, find_header
from wafsim.traffic.limits import MAX_REQUEST_BODY_BYTES
from wafsim.traffic.logs.escapes import unescape

_BOUNDARY = re.compile(rb'boundary="?([^";]{1,70})', re.IGNORECASE)
_FILE = re.compile(rb'^\d++,\d++,"((?:[^"\\\n]++|\\.)*+)"', re.MULTILINE)
_PART = b"--%s\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n"


def file_names(part_j: bytes) -> list[bytes]:
    """Still escaped."""
    return _FILE.findall(part_j)


def multipart_body(headers: Headers, fields: bytes, files: Sequence[bytes]) -> bytes:
    boundary = _BOUNDARY.search(find_header(headers, b"content-type") or b"")
    if boundary is None:
        return b""
    body = bytearray()
    for pair in fields.split(b"&") if fields else ():
        name, _, value = pair.replace(b"+", b" ").partition(b"=")
        if len(body) <= MAX_REQUEST_BODY_BYTES:
            body += _PART % (boundary[1], _quoted(unquote_to_bytes(name)), unquote_to_bytes(value))
    for file in files:
        if len(body) <= MAX_REQUEST_BODY_BYTES:
            body += _PART % (boundary[1], b'"file"; filename=' + _quoted(unescape(file)), b"")
    return bytes(body) + b"--%s--\r\n" % boundary[1]


def _quoted(name: bytes) -> bytes:
    return b'"%s"' % name.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
