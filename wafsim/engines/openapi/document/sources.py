"""Finds the documents that `--rules` names, and reads files as people save them."""

import gzip
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wafsim.engines.openapi.document.json_tree import read_json
from wafsim.engines.openapi.document.tree import Tree
from wafsim.engines.openapi.document.yaml_tree import read_yaml
from wafsim.engines.openapi.limits import MAX_DOCUMENT_BYTES
from wafsim.model.errors import Position, WafsimError
from wafsim.seclang.files import expand, read_text_bytes

_SUFFIXES = tuple(f".{kind}{packed}" for kind in ("yaml", "yml", "json") for packed in ("", ".gz"))
_VERSION_KEY = re.compile(rb"""(?:openapi|swagger)["']?\s{0,99}:\s{0,99}["']?[0-9]""")
_JSON_START = re.compile(r'\s*\{\s*"')


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """One file. `path` is absolute, `name` is for messages, and `$ref`s stay under `home`."""

    path: Path
    name: str
    home: Path
    content: bytes
    tree: Tree


def read_documents(patterns: Sequence[str]) -> list[Source]:
    documents: dict[Path, Source] = {}
    for pattern in patterns:
        if not pattern:
            raise WafsimError("the path of the rules is empty")
        paths = expand(Path(pattern).expanduser())
        if not paths:
            raise WafsimError("no such rule file or directory", Position(pattern))
        for path in paths:
            found = list(_documents_under(path)) if path.is_dir() else [read_source(path)]
            if not found:
                raise WafsimError("this directory holds no OpenAPI document", Position(str(path)))
            documents |= {source.path: source for source in found}
    if not documents:
        raise WafsimError("the openapi engine needs a document: name one with --rules")
    return list(documents.values())


def _names_a_version(path: Path) -> bool:
    """Whether a file seems to be an OpenAPI or Swagger document, without parsing it."""
    return _VERSION_KEY.search(read_text_bytes(path)) is not None


def _documents_under(directory: Path) -> Iterator[Source]:
    for folder, folders, names in os.walk(directory):
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n != "node_modules")
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if path.name.lower().endswith(_SUFFIXES) and path.is_file() and _names_a_version(path):
                source = read_source(path, Path(os.path.abspath(directory)))
                root = source.tree.root
                if isinstance(root, dict) and ("openapi" in root or "swagger" in root):
                    yield source


def read_source(path: Path, home: Path | None = None) -> Source:
    content, name, absolute = read_text_bytes(path), str(path), Path(os.path.abspath(path))
    if len(content) > MAX_DOCUMENT_BYTES:
        cause = f"larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB"
        raise WafsimError(cause, Position(name))
    if b"\0" in content:
        cause = "not a document: it holds binary data (if it is an archive, unpack it first)"
        raise WafsimError(cause, Position(name))
    try:
        text = content.decode().rstrip("\x1a")
    except UnicodeDecodeError as error:
        position = Position(name, content.count(b"\n", 0, error.start) + 1)
        raise WafsimError("this line is not UTF-8: save the file as UTF-8", position) from None
    return Source(absolute, name, home or absolute.parent, content, _parse(text, name))


def _parse(text: str, name: str) -> Tree:
    """YAML's flow style can start as JSON does, and a file may be named wrongly."""
    is_named_json = ".json" in Path(name.lower()).suffixes and bool(text.strip())
    if not is_named_json and not _JSON_START.match(text):
        return read_yaml(text, name)
    try:
        return read_json(text, name)
    except WafsimError:
        if not (is_named_json and _JSON_START.match(text)):
            with suppress(WafsimError):
                return read_yaml(text, name)
        raise


def snapshot_of(sources: Sequence[Source]) -> dict[str, bytes]:
    """The files, under names by which their `$ref`s still find each other."""
    top = os.path.commonpath([source.home for source in sources])
    return {
        source.path.relative_to(top).as_posix(): (
            gzip.compress(source.content, 1, mtime=0)
            if source.path.suffix == ".gz"
            else source.content
        )
        for source in sources
    }
