"""The two headers that steer a multipart body: its `Content-Type` and each part's disposition."""

import re
from dataclasses import dataclass, field

_BOUNDARY_PARAMETER = re.compile(rb"\s*(;?)\s*boundary(\s*)=(.*)", re.DOTALL)
_BOUNDARY = re.compile(rb"[0-9A-Za-z'()+_,./:=? -]*[0-9A-Za-z'()+_,./:=?-]")
_TYPE = b"multipart/form-data"
_MAX_CONTENT_TYPE = 1024

_PARAMETER_NAME = re.compile(rb"[ \t]*+([^= \t]*+)[ \t]*+=[ \t]*+(?=.)", re.DOTALL)
_QUOTED = {
    b'"': re.compile(rb'"(?=.)((?:[^"\\]|\\.)*+)"', re.DOTALL),
    b"'": re.compile(rb"'(?=.)((?:[^'\\]|\\.)*+)'", re.DOTALL),
}
_TOKEN = re.compile(rb"([^\x00-\x20\x7f-\xff()<>@,;:\\\"/\[\]?=]*)")
_EXTENDED = re.compile(
    rb"[\w!#$%&+^`{}~-]+'[^']*'((?:%[0-9A-Fa-f]{2}|[\w!#$&+.^`~-])*+)(?=;|\Z)",
)
_PARAMETER_END = re.compile(rb"[ \t]*+(?:;|\Z)")


class MultipartError(Exception):
    pass


@dataclass(slots=True)
class Disposition:
    """`seen` lists the parameters that were read before any error."""

    seen: list[tuple[bytes, bytes]] = field(default_factory=list)
    error: str | None = None

    def get(self, name: bytes) -> bytes | None:
        return next((value for key, value in reversed(self.seen) if key == name), None)


def read_boundary(content_type: bytes, flags: set[str]) -> bytes:
    if len(content_type) > _MAX_CONTENT_TYPE or not content_type.lower().startswith(_TYPE):
        raise MultipartError("Invalid MIME type.")
    if content_type.lower().rpartition(b"=")[0].count(b"boundary") > 1:
        raise MultipartError("Multiple boundary parameters in C-T.")
    found = _BOUNDARY_PARAMETER.fullmatch(content_type, len(_TYPE))
    if found is None:
        raise MultipartError("Boundary not found in C-T.")
    semicolon, space, boundary = found.groups()
    if not semicolon:
        flags.add("MISSING_SEMICOLON")
    if space or boundary[:1].isspace():
        flags.add("BOUNDARY_WHITESPACE")
    if len(boundary) > 2 and boundary[:1] == boundary[-1:] == b'"':
        flags.add("BOUNDARY_QUOTED")
        boundary = boundary[1:-1]
    elif boundary.endswith(b'"'):
        raise MultipartError("Invalid boundary in C-T (quote).")
    return boundary


def check_boundary(boundary: bytes) -> None:
    if not _BOUNDARY.fullmatch(boundary):
        raise MultipartError("Invalid boundary in C-T (characters).")


def read_disposition(value: bytes, flags: set[str], is_apache: bool) -> Disposition:
    disposition = Disposition()
    start = _PARAMETER_END.match(value, len(b"form-data"))
    try:
        if not value.startswith(b"form-data") or start is None:
            raise MultipartError
        at = start.end()
        while at < len(value):
            at = _read_parameter(value, at, disposition, flags, is_apache)
        if disposition.get(b"filename*") and not disposition.get(b"filename"):
            raise MultipartError
    except MultipartError:
        disposition.error = "Invalid Content-Disposition header."
    return disposition


def _read_parameter(
    value: bytes, at: int, disposition: Disposition, flags: set[str], is_apache: bool
) -> int:
    named = _PARAMETER_NAME.match(value, at)
    if named is None:
        raise MultipartError
    name, at = named[1], named.end()
    is_extended = name == b"filename*" and not is_apache
    quote = value[at : at + 1] if value[at : at + 1] in _QUOTED and not is_extended else b""
    if quote == b"'":
        flags.add("INVALID_QUOTING")
    found = (_EXTENDED if is_extended else _QUOTED.get(quote, _TOKEN)).match(value, at)
    if found is None or not (is_extended or name in (b"name", b"filename")):
        raise MultipartError
    text = re.sub(rb"\\([\\%s])" % quote, rb"\1", found[1])
    if not quote and not is_extended and b"'" in text:
        flags.add("INVALID_QUOTING")
    if disposition.get(name) or (is_apache and disposition.get(name) is not None):
        raise MultipartError
    disposition.seen.append((name, text))
    end = _PARAMETER_END.match(value, found.end())
    if end is None:
        if quote and value[found.end() : found.end() + 1] not in b" \t":
            flags.add("INVALID_QUOTING")
        raise MultipartError
    return end.end()
