"""Compiles the probe: while the package is built, or else on first use into the user's cache.

The probe is a plain shared library, so it needs a C compiler but no headers of Python's or
libmodsecurity's. The package's build runs this file alone, so it imports nothing from wafsim.
"""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

_FOLDER = Path(__file__).resolve().parent
# With unwind tables, because the library's C++ exceptions pass through the hooks.
_FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-fexceptions")
_COMPILE_SECONDS = 120


class ProbeUnavailableError(Exception):
    """Says why, as a clause."""


class NoCompilerError(ProbeUnavailableError):
    pass


def binary_name() -> str:
    """It changes with the source, so that a stale build is never loaded."""
    sources = sorted(_FOLDER.glob("*.[ch]"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return f"probe-{digest[:16]}.so"


def compile_probe(target: Path) -> None:
    if sys.platform != "linux" or platform.machine() != "x86_64" or sys.maxsize < 2**32:
        raise ProbeUnavailableError("it runs on x86-64 Linux only")
    compiler = shlex.split(os.environ.get("CC") or "cc")
    with tempfile.TemporaryDirectory(dir=target.parent) as staging:
        staged = Path(staging, target.name)
        sources = map(str, sorted(_FOLDER.glob("*.c")))
        command = [*compiler, *_FLAGS, *sources, "-o", str(staged), "-ldl"]
        try:
            subprocess.run(command, capture_output=True, check=True, timeout=_COMPILE_SECONDS)
        except (OSError, subprocess.SubprocessError):
            raise NoCompilerError(
                f"it needs a C compiler, and '{compiler[0]}' is missing or fails"
            ) from None
        staged.replace(target)


def find_probe() -> Path:
    name = binary_name()
    if (_FOLDER / name).is_file():
        return _FOLDER / name
    try:
        home = os.environ.get("XDG_CACHE_HOME", "")
        cached = Path(home if os.path.isabs(home) else Path.home() / ".cache", "wafsim", name)
        if not cached.is_file():
            cached.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            compile_probe(cached)
    except (OSError, RuntimeError) as error:
        raise ProbeUnavailableError(f"it cannot be cached ({error}; set XDG_CACHE_HOME)") from None
    return cached
