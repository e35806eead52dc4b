"""`multipart/form-data`, line by line, flagging each oddity that could hide a payload."""

import io
from dataclasses import dataclass, field

from wafsim.engines.native.bodies.multipart_headers import (
    MultipartError,
    check_boundary,
    read_boundary,
    read_disposition,
)
from wafsim.engines.native.transformations.text import before_nul

# ModSecurity's line buffer. A longer line comes in pieces, and only the first can be a boundary.
_LINE_BYTES = 4096


@dataclass(slots=True)
class Part:
    name: bytes = b""
    filename: bytes | None = None
    header_lines: list[bytes] = field(default_factory=list)
    pieces: list[bytes] = field(default_factory=list)
    has_data: bool = False


@dataclass(slots=True)
class Multipart:
    """`flags` are the endings of MULTIPART_ variables. `fatal` errors ended the parse."""

    parts: list[Part] = field(default_factory=list)
    header_lines: list[tuple[bytes, bytes]] = field(default_factory=list)
    parameters: list[tuple[bytes, bytes]] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    unmatched_boundary: int = 0
    size_without_files: int = 0
    is_complete: bool = False
    error: str | None = None
    fatal: bool = False


def parse_multipart(content_type: bytes, body: bytes, is_apache: bool) -> Multipart:
    reader = _Reader(is_apache)
    try:
        reader.read(content_type, body)
    except MultipartError as error:
        reader.result.error, reader.result.fatal = str(error), True
    return reader.result


class _Reader:
    def __init__(self, is_apache: bool) -> None:
        self.result = Multipart()
        self._is_apache = is_apache
        self._flags = self.result.flags
        self._delimiter = b""
        self._part: Part | None = None
        self._headers: dict[bytes, bytes] | None = None
        self._last_header = b""
        self._pending_line = b""
        self._line_end = b""
        self._previous_line_end = b""

    def read(self, content_type: bytes, body: bytes) -> None:
        boundary = read_boundary(content_type, self._flags)
        if not self._is_apache:
            boundary = boundary.partition(b";")[0]
        check_boundary(boundary)
        self._delimiter = b"--" + boundary
        stream = io.BytesIO(body)
        starts_line = True
        while not self.result.is_complete and (line := _next_piece(stream)):
            ends_line = line.endswith(b"\n")
            if not ends_line and stream.tell() == len(body) and len(line) < _LINE_BYTES:
                if starts_line and line == self._delimiter + b"--" and self._part:
                    self._close_part(is_last=True)
                break
            if not (starts_line and self._read_as_boundary(line)):
                self._read_content(line)
            starts_line, self._previous_line_end = ends_line, _line_end(line)
        if self.result.is_complete and stream.tell() < len(body):
            self._flags.add("DATA_AFTER")
        if body and not self.result.is_complete:
            missing = "Final boundary missing." if self._part else "No boundaries found in payload."
            self.result.error = missing

    def _read_as_boundary(self, line: bytes) -> bool:
        if not line.startswith(self._delimiter):
            self._note_lookalike(line)
            return False
        self._note_line_end(self._previous_line_end, only_lf=True)
        if self._part and not self._part.has_data:
            # A boundary straight after the headers lacks the line break that belongs to it.
            self._flags.add("INVALID_PART")
            return False
        rest = line[len(self._delimiter) :]
        if self._part and not self._is_apache:
            self.result.unmatched_boundary = 2
        if rest.removeprefix(b"--") not in (b"\n", b"\r\n"):
            raise MultipartError("Invalid boundary.")
        self._note_line_end(_line_end(line))
        self._close_part(is_last=rest.startswith(b"--"))
        return True

    def _note_lookalike(self, line: bytes) -> None:
        boundary = self._delimiter[2:]
        if line.startswith(b"--") and len(before_nul(line)) > 3:
            quoted = "BOUNDARY_QUOTED" in self._flags and line.startswith(b'--"' + boundary)
            if quoted or (line[2:3].isspace() and line[2:].lstrip().startswith(boundary)):
                raise MultipartError("Invalid boundary (quotes or whitespace).")
            self.result.unmatched_boundary = 1
        elif self._delimiter in line:
            self.result.unmatched_boundary = 1

    def _close_part(self, is_last: bool) -> None:
        if self._part is not None:
            self._note_line_end(self._previous_line_end, only_lf=True)
            if not self._part.has_data or not (self._part.name or self._is_apache):
                self._flags.add("INVALID_PART")
            self.result.header_lines += [(self._part.name, x) for x in self._part.header_lines]
            if self._part.name or self._is_apache:
                self.result.parts.append(self._part)
        self.result.is_complete = is_last
        self._part, self._headers = Part(), {}
        self._last_header = self._pending_line = self._line_end = b""

    def _read_content(self, line: bytes) -> None:
        if self._part is None:
            self._flags.add("DATA_BEFORE")
        elif self._headers is None:
            self._read_data(self._part, line)
        elif not line.endswith(b"\n"):
            raise MultipartError(f"Part header line over {_LINE_BYTES} bytes long.")
        else:
            try:
                self._read_header(self._part, self._headers, line)
            except MultipartError as error:
                # libmodsecurity 3.0.9 notes a bad header and reads on.
                if self._is_apache:
                    raise
                self.result.error = str(error) or self.result.error

    def _read_data(self, part: Part, line: bytes) -> None:
        """A line break is held back until more data shows that it is not the boundary's."""
        end = _line_end(line)
        data = line[: len(line) - len(end)]
        if part.filename is None:
            self.result.size_without_files += len(self._line_end) + len(data)
        # libmodsecurity 3.0.9 loses the line breaks inside a field.
        if part.filename is not None or self._is_apache:
            part.pieces.append(self._line_end)
        part.pieces.append(data)
        part.has_data, self._line_end = True, end

    def _read_header(self, part: Part, headers: dict[bytes, bytes], line: bytes) -> None:
        if b"\0" in line:
            raise MultipartError("Nul byte in part headers.")
        self.result.size_without_files += len(line)
        self._note_line_end(_line_end(line))
        if line[:1].isspace() and line != _line_end(line):
            self._continue_header(headers, line)
            return
        if self._pending_line:
            part.header_lines.append(self._pending_line)
            self._pending_line = b""
        if line == _line_end(line):
            self._begin_data(part, headers)
            return
        name, colon, value = line.partition(b":")
        if not colon or not name:
            raise MultipartError("Invalid part header.")
        if name.lower() in headers:
            raise MultipartError("Duplicate part header." if self._is_apache else "")
        self._last_header = name
        headers[name.lower()] = _chomp(value.lstrip(b" \t"), self._is_apache)
        self._pending_line = line.rstrip(b"\r\n") if self._is_apache else line

    def _continue_header(self, headers: dict[bytes, bytes], line: bytes) -> None:
        self._flags.add("HEADER_FOLDING")
        indent = line[: len(line) - len(line.lstrip())] if self._last_header else line[:1]
        if indent.strip(b" \t"):
            self._flags.add("INVALID_HEADER_FOLDING")
        if not self._last_header:
            raise MultipartError("Invalid part header (folding error).")
        value = headers[self._last_header.lower()] + b" " + line.lstrip().rstrip(b"\r\n")
        if len(value) > _LINE_BYTES:
            raise MultipartError("Part header too long.")
        headers[self._last_header.lower()] = value
        self._pending_line = self._last_header + b": " + value

    def _begin_data(self, part: Part, headers: dict[bytes, bytes]) -> None:
        value = headers.get(b"content-disposition")
        if value is None:
            raise MultipartError("Part missing Content-Disposition header.")
        disposition = read_disposition(value, self._flags, self._is_apache)
        self.result.parameters += disposition.seen
        name, filename = disposition.get(b"name"), disposition.get(b"filename")
        part.name = name or b""
        if disposition.error:
            raise MultipartError(disposition.error)
        if name is None or not (name or self._is_apache):
            raise MultipartError("Content-Disposition header missing name field.")
        part.filename = filename if self._is_apache else filename or None
        if part.filename is not None and b"filename=" not in value:
            raise MultipartError("Invalid Content-Disposition header (filename).")
        self._headers = None

    def _note_line_end(self, end: bytes, only_lf: bool = False) -> None:
        if end == b"\n":
            self._flags.add("LF_LINE")
        elif end and not only_lf:
            self._flags.add("CRLF_LINE")


def _next_piece(stream: io.BytesIO) -> bytes:
    piece = stream.readline(_LINE_BYTES)
    if len(piece) == _LINE_BYTES and piece.endswith(b"\r"):
        # It may be the start of a line break, which must not be split.
        stream.seek(-1, io.SEEK_CUR)
        return piece[:-1]
    return piece


def _line_end(line: bytes) -> bytes:
    return b"\r\n" if line.endswith(b"\r\n") else b"\n" if line.endswith(b"\n") else b""


def _chomp(value: bytes, even_if_empty: bool) -> bytes:
    return value.rstrip(b"\r\n") or (b"" if even_if_empty else value)
