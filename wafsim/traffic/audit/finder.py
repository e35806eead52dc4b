"""Finds concurrent audit logs among the user's files, and puts their entries in order.

An index is used only to order and count entries that were found by listing folders, so no path in
it is ever opened.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.traffic.audit import index, limits
from wafsim.traffic.audit.listing import NAMED, SUFFIXES, Listing
from wafsim.traffic.audit.store import STAMP_LENGTH, Store
from wafsim.traffic.chunks import peek
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.disk import file_chunks
from wafsim.traffic.limits import MAX_LOG_LINE_BYTES
from wafsim.traffic.reading import Reading

_ENTRY_NAME = re.compile(r"\d{8}-\d{6}-.+")
_DATED_FOLDER = re.compile(r"\d{8}(?:-\d{4})?")
_GONE = "the file that the index names is not at hand"
_NOT_INDEX_LINE = "the line of the index names no entry"


class Finder:
    """Takes the entries and indexes out of a run of files, and then makes stores of them."""

    def __init__(self) -> None:
        self._listing = Listing(_root)
        self._pools: dict[str, int] = {}
        self._indexes: dict[str, str] = {}
        self._origins: dict[str, int] = {}

    def takes(self, path: str, origin: int) -> bool:
        """`path` is a regular file, and `origin` the number of the source that led to it."""
        folder, name = os.path.split(path)
        if _is_entry(folder, name):
            self._listing.add(NAMED, folder, name, origin)
        elif _shows(path, index.recognises):
            self._indexes.setdefault(os.path.realpath(path), path)
            self._origins.setdefault(path, origin)
        else:
            return False
        return True

    def stores(self, order: Callable[[str], Any]) -> Iterator[tuple[int, Store]]:
        """One for each folder with indexes and each storage directory without, with its origin."""
        listing = self._listing
        by_folder: dict[str, Store] = {}
        for path in sorted(self._indexes.values(), key=order):
            folder = os.path.abspath(os.path.dirname(path))
            store = by_folder.setdefault(folder, Store(path, listing, len(by_folder)))
            store.path = path
            store.indexes.append(path)
            self._follow(path, store)
        stores = list(by_folder.values())
        by_root = {root: store for store in stores for root in listing.roots(store.number)}
        for root in listing.roots(None):
            if root not in by_root:
                stores.append(by_root.setdefault(root, Store(root, listing, len(stores))))
            listing.give_rest(root, by_root[root].number)
        for store in stores:
            origins = (self._origins[path] for path in store.indexes)
            yield min([*origins, *listing.origins(store.number)]), store

    def _follow(self, path: str, store: Store) -> None:
        reading = Reading(path)
        with closing(file_chunks(path, reading)) as raw:
            content = Content(decompressed(raw, reading), reading)
            for position, line in content.lines(MAX_LOG_LINE_BYTES):
                name = index.entry_name(line)
                if name is None:
                    if not index.is_filler(line):
                        store.skip(_NOT_INDEX_LINE, position)
                elif not self._claim(os.fsdecode(name), os.path.dirname(path), store):
                    store.skip(_GONE, position)
        for skipped in reading.recording.skips:
            store.skip(skipped.reason, skipped.first, skipped.count)

    def _claim(self, name: str, folder: str, store: Store) -> bool:
        if self._listing.claim(NAMED, name, store.number):
            return True
        if folder not in self._pools:
            self._pools[folder] = NAMED + 1 + len(self._pools)
            for each in _entries_below(folder, limits.MAX_STORAGE_DEPTH):
                self._listing.add(self._pools[folder], *each)
        return self._listing.claim(self._pools[folder], name, store.number)


def _root(folder: str) -> str:
    """The storage directory above the folders of the day and the minute."""
    while _DATED_FOLDER.fullmatch(os.path.basename(folder)):
        folder = os.path.dirname(folder)
    return folder or os.curdir


def _is_entry(folder: str, name: str) -> bool:
    """Outside its minute's folder, a dated name may be any log's."""
    if not _ENTRY_NAME.fullmatch(name):
        return False
    if os.path.basename(folder) == name[: STAMP_LENGTH - 2]:
        return True
    return _shows(os.path.join(folder, name), lambda content: _is_entry_named(content, name))


def _is_entry_named(content: Content, name: str) -> bool:
    from wafsim.traffic.audit import json_log, serial  # Slow to import, and seldom needed here.

    unique_id = name[STAMP_LENGTH + 1 :]
    for suffix in SUFFIXES:
        unique_id = unique_id.removesuffix(suffix)
    is_audit_log = serial.recognises(content) or json_log.recognises(content)
    return is_audit_log and os.fsencode(unique_id) in content.head


def _shows(path: str, recognises: Callable[[Content], bool]) -> bool:
    """Whatever is wrong with a file is reported when it is read."""
    reading = Reading(path)
    try:
        with closing(file_chunks(path, reading)) as raw:
            head, _ = peek(decompressed(raw, reading, start_only=True), limits.INDEX_SAMPLE_BYTES)
            return recognises(Content(iter([head[: limits.INDEX_SAMPLE_BYTES]]), reading))
    except WafsimError:
        return False


def _entries_below(folder: str, depth: int) -> Iterator[tuple[str, str]]:
    """Links are not followed: they could lead out of the folder."""
    try:
        with os.scandir(folder or os.curdir) as listing:
            found = [(each.name, each.is_dir()) for each in listing if not each.is_symlink()]
    except OSError:
        return
    for name, is_folder in sorted(found):
        path = os.path.join(folder, name)
        if not is_folder:
            if _ENTRY_NAME.fullmatch(name) and os.path.isfile(path) and _is_entry(folder, name):
                yield folder, name
        elif _DATED_FOLDER.fullmatch(name):
            yield from _entries_below(path, depth)
        elif depth > 0 and not name.startswith("."):
            yield from _entries_below(path, depth - 1)
