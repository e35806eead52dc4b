"""The secrets of TLS connections, from key logs (SSLKEYLOGFILE) and from inside a capture.

No part of a line ever goes into a message.
"""

import binascii
import os
import re
from collections.abc import Callable, Iterable
from contextlib import closing
from enum import IntEnum
from functools import lru_cache

from wafsim.model.errors import Position, WafsimError
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.disk import file_chunks
from wafsim.traffic.limits import MAX_LOG_LINE_BYTES
from wafsim.traffic.reading import Reading
from wafsim.traffic.tls import limits


class Label(IntEnum):
    CLIENT_RANDOM = 0
    CLIENT_EARLY_TRAFFIC_SECRET = 1
    CLIENT_HANDSHAKE_TRAFFIC_SECRET = 2
    SERVER_HANDSHAKE_TRAFFIC_SECRET = 3
    CLIENT_TRAFFIC_SECRET_0 = 4
    SERVER_TRAFFIC_SECRET_0 = 5


_LABELS = {label.name.encode(): label.value for label in Label}
_LINE = re.compile(rb"(\w++)\s++([0-9A-Fa-f]{64})\s++([0-9A-Fa-f]{64}(?:[0-9A-Fa-f]{32})?)")
_LONGEST_ENTRY = 2 * len(Label) * 50
_HOW = "a key log is what a client or server writes when SSLKEYLOGFILE is set"
_TOO_MANY = "there are TLS secrets for more than {:,} connections; keep those of the capture's time"
_LATE = (
    "The capture holds TLS secrets after connections that were skipped for lack of them. Give it "
    "as a file, which can be read twice, instead of a pipe."
)

# By client random. A value packs label, length and secret, since logs can be large.
_Table = dict[bytes, bytes]


class Secrets:
    """`look_ahead` gives every key log inside the capture. It is called once a secret is missed."""

    def __init__(
        self, reading: Reading, look_ahead: Callable[[], Iterable[bytes]] | None = None
    ) -> None:
        self._reading = reading
        self._look_ahead = look_ahead
        self._embedded: _Table = {}
        self._given = _from_files(tuple(map(_with_version, reading.options.keylogs)))
        self._has_missed = False

    def embed(self, key_log: bytes) -> None:
        before = len(self._embedded)
        _add(self._embedded, map(bytes.strip, key_log.splitlines()), self._reading.path)
        if self._has_missed and len(self._embedded) > before:
            self._reading.note(_LATE)

    def are_none(self) -> bool:
        if not (self._given or self._embedded):
            self._miss()
        return not (self._given or self._embedded)

    def of(self, client_random: bytes, needed: Label) -> dict[int, bytes]:
        """By label. Those of the user's key logs count more than embedded ones."""
        if needed not in self._unpacked(client_random):
            self._miss()
        return self._unpacked(client_random)

    def _miss(self) -> None:
        if self._look_ahead and not self._has_missed:
            for key_log in self._look_ahead():
                self.embed(key_log)
        self._has_missed = True

    def _unpacked(self, client_random: bytes) -> dict[int, bytes]:
        packed = self._embedded.get(client_random, b"") + self._given.get(client_random, b"")
        secrets = {}
        while packed:
            end = 2 + packed[1]
            secrets[packed[0]], packed = packed[2:end], packed[end:]
        return secrets


def _with_version(path: str) -> tuple[str, tuple[int, int] | None]:
    """What tells whether a key log must be read again. A pipe cannot be."""
    if not os.path.isfile(path):
        return path, None
    status = os.stat(path)
    return path, (status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=1)
def _from_files(files: tuple[tuple[str, object], ...]) -> _Table:
    table: _Table = {}
    for path, _ in files:
        reading = Reading(path)
        with closing(file_chunks(path, reading)) as chunks:
            content = Content(decompressed(chunks, reading), reading)
            lines = (line for _, line in content.lines(MAX_LOG_LINE_BYTES))
            if not _add(table, lines, path):
                raise reading.error(f"{_why_none(content.head)}; {_HOW}")
    return table


def _add(table: _Table, lines: Iterable[bytes], path: str) -> bool:
    """False if no line holds a secret."""
    has_secret = False
    for line in filter(None, map(_LINE.fullmatch, lines)):
        label = _LABELS.get(line[1].upper())
        if label is None:
            continue
        has_secret = True
        client_random, secret = binascii.unhexlify(line[2]), binascii.unhexlify(line[3])
        packed, entry = table.get(client_random, b""), bytes((label, len(secret))) + secret
        if entry not in packed and len(packed) < _LONGEST_ENTRY:
            table[client_random] = packed + entry
        if len(table) > limits.MAX_KEYLOG_CONNECTIONS:
            raise WafsimError(_TOO_MANY.format(limits.MAX_KEYLOG_CONNECTIONS), Position(path))
    return has_secret


def _why_none(head: bytes) -> str:
    if b"-----BEGIN " in head:
        return "this is a private key or certificate, not a key log"
    return "no line of the key log holds a TLS secret" if head.strip() else "the key log is empty"
