"""Output files: private, written whole or not at all, and never in place of an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path

from wafsim.model.errors import Position, WafsimError


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path | int]) -> None:
    """Finds, before any long work, what would go wrong after it. An int is a file descriptor."""
    existing = {_identity(path) for path in outputs if os.path.isfile(path)}
    # There can be a million inputs.
    read = existing and existing.intersection(map(_identity, inputs))
    for path in outputs:
        position = Position(str(path))
        if os.path.isdir(path):
            raise WafsimError("this is a directory; name a file to write", position)
        if _identity(path) in read:
            raise WafsimError("this is one of the inputs; write to another file", position)
        if not _is_stream(path):
            with _reporting(path):
                _stage_beside(path).unlink()
    for one, other in combinations(outputs, 2):
        if os.path.realpath(one) == os.path.realpath(other) and str(one) != os.devnull:
            raise WafsimError("two outputs name this file", Position(str(one)))


@contextmanager
def staged_output(path: Path) -> Iterator[Path]:
    """A file with mode 0600 that takes the place of `path` if the block ends well."""
    with _reporting(path):
        is_stream = _is_stream(path)
        staged = _stage_beside(Path(tempfile.gettempdir(), "wafsim") if is_stream else path)
        try:
            yield staged
            with staged.open("r+b") as written:
                if is_stream:
                    descriptor = _descriptor(path)
                    with open(descriptor or path, "ab", closefd=not descriptor) as stream:
                        shutil.copyfileobj(written, stream)
                    return
                os.fsync(written.fileno())
            staged.replace(os.path.realpath(path))
        finally:
            with suppress(FileNotFoundError):
                staged.unlink()


def is_standard_output(path: Path) -> bool:
    return _descriptor(path) == 1


def _descriptor(path: Path) -> int | None:
    """The standard stream that a path stands for: `-`, /dev/stdout, or the file it is sent to."""
    if str(path) == "-":
        return 1
    identity = _identity(path)
    if identity is None or identity == _identity(Path(os.devnull)):
        return None
    return next((each for each in (1, 2) if _identity(each) == identity), None)


def _is_stream(path: Path) -> bool:
    """A standard stream, a pipe or a device is written to, and not replaced."""
    return _descriptor(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def _stage_beside(path: Path) -> Path:
    folder, name = os.path.split(os.path.realpath(path))
    descriptor, staged = tempfile.mkstemp(prefix=f".{name[:50]}.", suffix=".part", dir=folder)
    os.close(descriptor)
    return Path(staged)


def _identity(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WafsimError(f"cannot write it: {error.strerror}", Position(str(path))) from None
