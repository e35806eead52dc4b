"""Finds rule files in their load order, and reads them as people save them."""

import codecs
import glob
import zlib
from pathlib import Path

from wafsim.model.errors import Position, WafsimError

MAX_FILE_BYTES = 256 * 2**20

_CRS_SETUP = ("crs-setup.conf", "crs-setup.conf.example")
_PLUGIN_STAGES = ("-config.conf", "-before.conf", "-after.conf")


def find_rule_files(pattern: str) -> list[Path]:
    """The files that one `--rules` argument stands for."""
    if not pattern:
        raise WafsimError("the path of the rules is empty")
    files = [
        file
        for path in expand(Path(pattern).expanduser())
        for file in (_directory_files(path) if path.is_dir() else [path])
    ]
    if files:
        return files
    if Path(pattern).is_dir():
        raise WafsimError("this directory holds no .conf file", Position(pattern))
    raise WafsimError("no such rule file or directory", Position(pattern))


def expand(path: Path, base: Path = Path()) -> list[Path]:
    """What a path or glob names, sorted. The characters of `base` are never wildcards."""
    try:
        if (base / path).exists():
            return [base / path]
        return [base / name for name in sorted(glob.glob(str(path), root_dir=base))]
    except (OSError, ValueError):
        return []


def _directory_files(directory: Path) -> list[Path]:
    own, rules = _conf_files(directory), _conf_files(directory / "rules")
    setup = [directory / name for name in _CRS_SETUP if (directory / name).is_file()][:1]
    if rules and not setup and (loaders := expand(Path("*.load"), directory)):
        # Debian's package keeps the setup elsewhere, and includes all from such a file.
        return loaders
    if rules and (setup or not own):
        plugins = _in_plugin_order(_conf_files(directory / "plugins"))
        after = [file for file in plugins if file.name.endswith("-after.conf")]
        before = [file for file in plugins if file not in after]
        engine = [file for file in own if file.name == "modsecurity.conf"]
        return engine + setup + before + rules + after
    if any(file.name.endswith("-before.conf") for file in own):
        own = _in_plugin_order(own)
    return setup + [file for file in own if file not in setup]


def _conf_files(directory: Path) -> list[Path]:
    return [file for file in expand(Path("*.conf"), directory) if not file.is_dir()]


def _in_plugin_order(files: list[Path]) -> list[Path]:
    def stage(file: Path) -> int:
        return next((n for n, end in enumerate(_PLUGIN_STAGES) if file.name.endswith(end)), 1)

    return sorted(files, key=stage)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise WafsimError(f"cannot read it: {error.strerror}", Position(str(path))) from None
    return _within_limit(content, path)


def read_text_bytes(path: Path) -> bytes:
    """A text file as UTF-8 without a byte order mark."""
    content = read_bytes(path)
    position = Position(str(path))
    try:
        if content.startswith(b"\x1f\x8b"):
            inflater = zlib.decompressobj(wbits=31)
            content = _within_limit(inflater.decompress(content, MAX_FILE_BYTES + 1), path)
            if not inflater.eof:
                raise WafsimError("the gzip data is cut off", position)
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            content = content.decode("utf-16").encode()
    except (zlib.error, UnicodeError) as error:
        raise WafsimError(f"cannot decode it: {error}", position) from None
    return content.removeprefix(codecs.BOM_UTF8)


def read_rule_text(path: Path) -> str:
    content = read_text_bytes(path)
    if b"\0" in content:
        raise WafsimError(
            "not a rule file: it holds binary data (if it is an archive, unpack it first)",
            Position(str(path)),
        )
    # Windows tools end a file with Ctrl-Z, and `cat` leaves the marks of joined files inside it.
    text = content.decode("utf-8", "surrogateescape")
    return text.rstrip("\x1a").replace("\n\ufeff", "\n")


def _within_limit(content: bytes, path: Path) -> bytes:
    if len(content) > MAX_FILE_BYTES:
        raise WafsimError(
            f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB", Position(str(path))
        )
    return content
