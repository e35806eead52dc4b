"""Keeps the gates of long patterns in the user's cache, since finding them is much of a start."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from wafsim.engines.native import pattern_tree
from wafsim.engines.native.fast import alphabet, gates
from wafsim.engines.native.fast.gates import Gate, gates_of

_SHORTEST_CACHED = 100


def cached_gates_of(pattern: bytes, match_limit: int, longest: int) -> frozenset[Gate] | None:
    """A cache that cannot be read or written only costs time."""
    if len(pattern) < _SHORTEST_CACHED:
        return gates_of(pattern, match_limit, longest)
    path = None
    with suppress(OSError, RuntimeError, TypeError, ValueError):
        key = b"%s %d %d %s" % (_source(), match_limit, longest, pattern)
        path = _folder() / hashlib.sha256(key).hexdigest()
        return _read(path)
    found = gates_of(pattern, match_limit, longest)
    if path:
        with suppress(OSError):
            _write(path, found)
    return found


def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME", "")
    return Path(home if os.path.isabs(home) else Path.home() / ".cache", "wafsim", "gates")


@cache
def _source() -> bytes:
    """It changes with the code that finds gates, so that stale ones are never read."""
    texts = (Path(module.__file__ or "").read_bytes() for module in (pattern_tree, alphabet, gates))
    return hashlib.sha256(b"".join(texts)).digest()


def _read(path: Path) -> frozenset[Gate] | None:
    digest, _, text = path.read_bytes().partition(b"\n")
    if digest != _digest(path, text):
        raise ValueError
    rows = json.loads(text)
    if rows is None:
        return None
    return frozenset(
        Gate(bytes.fromhex(word), frozenset(frozenset(bytes.fromhex(each)) for each in kinds))
        for word, *kinds in rows
    )


def _write(path: Path, found: frozenset[Gate] | None) -> None:
    rows = found and [[word.hex(), *(bytes(each).hex() for each in kinds)] for word, kinds in found]
    text = json.dumps(rows or None).encode()
    path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    # Not atomic: a file that is torn fails its digest.
    path.write_bytes(_digest(path, text) + b"\n" + text)


def _digest(path: Path, text: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + text).hexdigest().encode()
