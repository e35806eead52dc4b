"""The files that scripts may read: those under their own directories, or mapped to one."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from wafsim.engines.lua.disk import disk
from wafsim.engines.lua.limits import MAX_SOURCE_BYTES
from wafsim.model.errors import Position, WafsimError
from wafsim.model.small_files import read_small_file

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_OTHER_ENCODINGS = {
    b"\xff\xfe": "UTF-16",
    b"\xfe\xff": "UTF-16",
    b"\x1f\x8b": "compressed",
    b"\x1bL": "compiled",
}


@dataclass(frozen=True, slots=True)
class ScriptFiles:
    """A relative path starts at the first of `roots`. `mapping` has the longest prefix first."""

    roots: tuple[Path, ...]
    mapping: tuple[tuple[PurePosixPath, Path], ...] = ()

    @classmethod
    def around(cls, scripts: Iterable[Path], mapping: Sequence[str] = ()) -> Self:
        """`mapping` has the values of `--lua-map`."""
        roots = [script.absolute().parent.resolve() for script in scripts]
        pairs = [_mapped(each, roots[0]) for each in mapping]
        pairs.sort(key=lambda pair: -len(pair[0].parts))
        return cls(tuple(dict.fromkeys([*roots, *(local for _, local in pairs)])), tuple(pairs))

    def locate(self, name: str) -> Path | None:
        """Where a script's name for a file leads, or None if that is out of reach."""
        if "\0" in name:
            return None
        given = PurePosixPath(os.path.normpath(name))
        places = [
            local / given.relative_to(prefix)
            for prefix, local in self.mapping
            if given.is_relative_to(prefix)
        ]
        for place in (*places, self.roots[0] / name):
            real = disk().real_path(place)
            if any(map(real.is_relative_to, self.roots)):
                return real
        return None

    def short_name(self, path: Path) -> str:
        """The path from the directory that it is under."""
        root = next(filter(path.is_relative_to, self.roots), path.parent)
        return path.relative_to(root).as_posix()

    def likely_mapping(self, name: str) -> str | None:
        """The value for `--lua-map` that would make a name out of reach lead to a file."""
        parts = PurePosixPath(name).parts
        for cut in range(2, len(parts)) if name.startswith("/") else ():
            found = self.locate("/".join(parts[cut:]))
            if found is not None and disk().is_file(found):
                return str(PurePosixPath(*parts[:cut]))
        return None


def _mapped(option: str, default: Path) -> tuple[PurePosixPath, Path]:
    production, _, local = option.partition("=")
    if not production:
        raise WafsimError(f"--lua-map {option}: name a directory of production, as PATH[=DIR]")
    if local and not os.path.isdir(local):
        raise WafsimError("no such directory for --lua-map", Position(local))
    return PurePosixPath(os.path.normpath(production)), Path(local).resolve() if local else default


def read_source(path: Path) -> bytes:
    """A script's text, with its lines in place and nothing before it that only a shell reads."""
    position = Position(str(path))
    if_larger = f"a script may have at most {MAX_SOURCE_BYTES >> 20} MiB"
    try:
        source = read_small_file(disk().readable(path), MAX_SOURCE_BYTES, if_larger)
    except WafsimError as error:
        raise WafsimError(error.cause, position) from None
    if kind := _OTHER_ENCODINGS.get(source[:2]):
        raise WafsimError(f"this file is {kind}; save the script as plain UTF-8 text", position)
    source = source.removeprefix(_BYTE_ORDER_MARK)
    return b"--" + source if source.startswith(b"#") else source
