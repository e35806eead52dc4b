"""Traffic behind an fsspec URL. Only masked names leave this module, also in errors."""

import posixpath
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from wafsim.model.display import MASK
from wafsim.model.errors import Position, WafsimError
from wafsim.model.extras import NEEDS_CLUSTER
from wafsim.model.urls import masked_url
from wafsim.traffic.reading import Reading

_HTTP = re.compile(r"(?i)\bhttps?://")
_MAX_DEPTH = 32
_CONNECT_SECONDS, _SILENT_SECONDS = 30, 300


@dataclass(frozen=True, slots=True)
class RemoteFile:
    name: str
    size: int | None
    in_directory: bool
    system: Any = field(repr=False)
    path: str = field(repr=False)

    def chunks(self, reading: Reading, step: int) -> Generator[bytes, None, None]:
        # As one stream, since many web servers cannot send a range.
        options = {"block_size": 0} if _HTTP.match(self.path) else {}
        with _reporting(self.name), self.system.open(self.path, "rb", **options) as stream:
            while chunk := stream.read(step):
                reading.bytes_read += len(chunk)
                yield chunk


def remote_files(url: str) -> list[RemoteFile]:
    """The file that the URL names, or those of its directory or pattern."""
    name = masked_url(url)
    try:
        from fsspec import available_protocols, registry
        from fsspec.core import url_to_fs
    except ImportError:
        raise WafsimError(f"a URL {NEEDS_CLUSTER}", Position(name)) from None
    for scheme in re.findall(r"(?:^|::)([\w+.-]+)://", name):
        if scheme not in {*available_protocols(), *registry}:
            raise WafsimError(f"fsspec knows no such kind of URL: {scheme}", Position(name))
    files: dict[str, RemoteFile] = {}
    with _reporting(name):
        system, path = url_to_fs(url, **_options(url))
        matches = _matches(system, path)
        for match in matches:
            in_directory = match["type"] == "directory"
            for each in _files_below(system, match["name"]) if in_directory else [match]:
                member = each["name"]
                shown = name if member == path else _name_of(url, path, member)
                found = RemoteFile(shown, each.get("size"), in_directory, system, member)
                files.setdefault(member, found)
    if not files:
        cause = "this directory holds no files" if matches else "no file matches this pattern"
        raise WafsimError(cause, Position(name))
    return list(files.values())


def _options(url: str) -> dict[str, Any]:
    """A download lasts as long as the replay, and aiohttp would end it after five minutes."""
    if not (scheme := _HTTP.search(url)):
        return {}
    from aiohttp import ClientTimeout

    timeout = ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS, sock_read=_SILENT_SECONDS)
    return {scheme[0].removesuffix("://"): {"timeout": timeout, "use_listings_cache": False}}


def _matches(system: Any, path: str) -> list[dict[str, Any]]:
    system.invalidate_cache()
    is_http = bool(_HTTP.match(path))
    if re.search(r"[*?\[]", re.sub(r"^\w+://[^/]*|\?.*", "", path) if is_http else path):
        found = system.glob(path, detail=True).values()
        return [each for each in found if _is_listed(each["name"]) or "/." in f"/{path}"]
    if not path or (is_http and path.endswith("/")):
        return [{"name": path, "type": "directory"}]
    return [system.info(path) | {"name": path}]


def _files_below(system: Any, directory: str, depth: int = 0) -> Iterator[dict[str, Any]]:
    """fsspec's own walk passes over a directory that it cannot list."""
    if depth > _MAX_DEPTH:
        raise OSError(0, f"its directories nest more than {_MAX_DEPTH} deep")
    for entry in system.ls(directory, detail=True):
        name = entry["name"]
        if name.strip("/") == directory.strip("/") or not _is_listed(name):
            continue
        if entry["type"] == "directory":
            yield from _files_below(system, name, depth + 1)
        else:
            yield entry


def _is_listed(path: str) -> bool:
    """Not hidden, nor one of the links that sort a web server's listing."""
    last = posixpath.basename(path.rstrip("/"))
    return not last.startswith((".", "?", "#") if _HTTP.match(path) else ".")


def _name_of(url: str, path: str, member: str) -> str:
    """The masked URL, with `member` where it has `path`."""
    if _HTTP.match(member):
        return masked_url(member)
    start, chained, rest = url.partition("::") if "::" in url.partition("://")[2] else (url, "", "")
    head = start.rstrip("/").removesuffix(path.strip("/")) if path.strip("/") else start
    return masked_url(head + member.lstrip("/") + chained + rest)


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    """Each back end has exceptions of its own."""
    try:
        yield
    except ImportError as error:
        raise WafsimError(f"this kind of URL needs a package: {error}", Position(name)) from None
    except Exception as error:
        raise WafsimError(f"cannot read it: {_cause(error, name)}", Position(name)) from None


def _cause(error: BaseException, name: str) -> str:
    # fsspec reports every failure of HTTP as a missing file.
    while isinstance(error, FileNotFoundError) and error.__cause__:
        error = error.__cause__
    if isinstance(status := getattr(error, "status", None), int):
        return f"the server answered with status {status}"
    if isinstance(error, FileNotFoundError):
        return "No such file or directory"
    text = str(getattr(error, "strerror", None) or error)
    # A back end's words can quote credentials in any encoding, also those of a redirection.
    is_safe = text and MASK not in name and "://" not in text
    return text.splitlines()[0][:200] if is_safe else type(error).__name__
