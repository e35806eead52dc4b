"""Reads a concurrent audit log, whose entries are a file each, as one recording."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any

from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.traffic.audit import index, json_log, limits, serial
from wafsim.traffic.audit.json_layouts import Layouts
from wafsim.traffic.audit.store import Store
from wafsim.traffic.audit.transactions import Transactions
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.disk import file_chunks
from wafsim.traffic.json_stream import JsonScanner
from wafsim.traffic.reading import Reading

NAME = "audit-concurrent"
_UNLISTED = "Entries that the index does not name, read in the order of their times: {}."
_NO_INDEX = (
    "No index was given, so the entries are read in the order of their times. ModSecurity 3 and "
    "Coraza log those to the second only."
)


def read(store: Store, reading: Reading) -> Iterator[Exchange]:
    if not len(store):
        reading.why_empty = index.NO_ENTRIES
        return
    for skipped in store.skips.values():
        reading.skip(skipped.reason, skipped.first)
        reading.recording.skips[-1].count += skipped.count - 1
    if not store.indexes and len(store) > 1:
        reading.note(_NO_INDEX)
    reader = _EntryReader(reading)
    for second, group in groupby(store.entries(), key=lambda entry: entry[1]):
        if second is None:
            for path, _ in group:
                yield from reader.read(path)
            continue
        waiting: list[Exchange] = []
        size = 0
        # Where the times are the same, the file that was written first comes first.
        for path in sorted((path for path, _ in group), key=_written):
            if store.indexes:
                reading.count(_UNLISTED)
            for exchange in reader.read(path):
                waiting.append(exchange)
                size += exchange.total_bytes
                if size > limits.MAX_WAITING_BYTES:
                    yield from sorted(waiting, key=_time)
                    waiting, size = [], 0
        yield from sorted(waiting, key=_time)


def _time(exchange: Exchange) -> float:
    return exchange.time or 0


def _written(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


class _EntryReader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._transactions = Transactions(reading)
        self._layouts = Layouts(self._transactions)

    def read(self, path: str) -> Iterator[Exchange]:
        """A file that cannot be read costs one entry: a clean-up job may have just removed it."""
        reading = self._reading
        try:
            with closing(file_chunks(path, reading)) as raw:
                content = Content(decompressed(raw, reading), reading)
                start = content.head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1]
                if not start:
                    raise WafsimError("the entry's file is empty")
                if start == b"{":
                    records = _records(content, path)
                    yield from json_log.exchanges(records, self._layouts, self._transactions)
                else:
                    yield from serial.exchanges(content.chunks, path, self._transactions)
        except WafsimError as error:
            is_inside = error.position is not None and error.position.file == path
            reading.skip(error.cause, error.position if is_inside else Position(path))


def _records(content: Content, path: str) -> Iterator[tuple[Position, Any]]:
    scanner = JsonScanner(content.chunks, path)
    while scanner.peek():
        yield scanner.position, scanner.value()
