"""Splits a `multipart/form-data` body as RFC 7578 has it."""

from collections.abc import Iterator
from typing import NamedTuple

from wafsim.engines.openapi.wire.errors import MalformedError
from wafsim.engines.openapi.wire.media_types import MediaType, header_parameters


class Part(NamedTuple):
    name: str
    is_file: bool
    media_type: MediaType | None
    content: bytes


def parts_of(body: bytes, media_type: MediaType) -> Iterator[Part]:
    boundary = media_type.parameters.get("boundary")
    if not boundary:
        raise MalformedError("is multipart, but its Content-Type names no boundary")
    for piece in (b"\r\n" + body).split(b"\r\n--" + boundary.encode())[1:]:
        if piece.startswith(b"--"):
            return
        yield _part(piece.lstrip(b" \t"))
    raise MalformedError("is not valid multipart: its last boundary is missing")


def _part(piece: bytes) -> Part:
    head, gap, content = piece.partition(b"\r\n\r\n")
    if not head.startswith(b"\r\n") or not (gap or head.endswith(b"\r\n")):
        raise MalformedError("is not valid multipart: a part lacks its headers")
    lines = (line.partition(":") for line in head.decode("utf-8", "replace").split("\r\n"))
    headers = {name.lower(): value for name, _, value in lines}
    disposition = header_parameters(headers.get("content-disposition", ""))
    if "name" not in disposition:
        raise MalformedError("is not valid multipart: a part has no name")
    media_type = MediaType.parse(headers["content-type"]) if "content-type" in headers else None
    is_file = "filename" in disposition or "filename*" in disposition
    return Part(disposition["name"], is_file, media_type, content)
