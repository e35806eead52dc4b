"""Finds concurrent audit logs among the user's files, and puts their entries in order.

An index is used only to order and count entries that were found by listing folders, so no path in
it is ever opened.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.traffic.audit import index, limits
from wafsim.traffic.audit.store import STAMP_LENGTH, Files, Store
from wafsim.traffic.chunks import peek
from wafsim.traffic.compression import decompressed
from wafsim.traffic.content import Content
from wafsim.traffic.disk import file_chunks
from wafsim.traffic.limits import MAX_LOG_LINE_BYTES
from wafsim.traffic.reading import Reading

_ENTRY_NAME = re.compile(r"\d{8}-\d{6}-.+")
_DATED_FOLDER = re.compile(r"\d{8}(?:-\d{4})?")
_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_GONE = "the file that the index names is not at hand"
_NOT_INDEX_LINE = "the line of the index names no entry"


class Finder:
    """Takes the entries and indexes out of a run of files, and then makes stores of them."""

    def __init__(self) -> None:
        self._named = _Pool()
        self._beside: dict[str, _Pool] = {}
        self._indexes: dict[str, str] = {}
        self._origins: dict[str, int] = {}

    def takes(self, path: str, origin: int) -> bool:
        """`path` is a regular file, and `origin` the number of the source that led to it."""
        folder, name = os.path.split(path)
        if _is_entry(folder, name):
            self._named.add(folder, name)
            self._origins.setdefault(folder, origin)
        elif _shows(path, index.recognises):
            self._indexes.setdefault(os.path.realpath(path), path)
            self._origins.setdefault(path, origin)
        else:
            return False
        return True

    def stores(self, order: Callable[[str], Any]) -> Iterator[tuple[int, Store]]:
        """One for each folder with indexes and each storage directory without, with its origin."""
        by_folder: dict[str, Store] = {}
        for path in sorted(self._indexes.values(), key=order):
            store = by_folder.setdefault(os.path.abspath(os.path.dirname(path)), Store(path))
            store.path = path
            store.indexes.append(path)
            self._follow(path, store)
        stores = list(by_folder.values())
        by_root = {_root(each): store for store in stores for each in set(store.listed.folders)}
        root_of = cache(_root)
        for folder, name in self._named.rest():
            if (root := root_of(folder)) not in by_root:
                stores.append(by_root.setdefault(root, Store(root)))
            by_root[root].unlisted.add(folder, name)
        for store in stores:
            places = {*store.indexes, *store.listed.folders, *store.unlisted.folders}
            yield min(self._origins[each] for each in places if each in self._origins), store

    def _follow(self, path: str, store: Store) -> None:
        reading = Reading(path)
        with closing(file_chunks(path, reading)) as raw:
            content = Content(decompressed(raw, reading), reading)
            for position, line in content.lines(MAX_LOG_LINE_BYTES):
                name = index.entry_name(line)
                if name is None:
                    if not index.is_filler(line):
                        store.skip(_NOT_INDEX_LINE, position)
                elif not self._claim(os.fsdecode(name), os.path.dirname(path), store.listed):
                    store.skip(_GONE, position)
        for skipped in reading.recording.skips:
            store.skip(skipped.reason, skipped.first, skipped.count)

    def _claim(self, name: str, folder: str, into: Files) -> bool:
        if self._named.claim(name, into):
            return True
        if folder not in self._beside:
            self._beside[folder] = _Pool()
            for each in _entries_below(folder, limits.MAX_STORAGE_DEPTH):
                if not self._named.knows(each[1]):
                    self._beside[folder].add(*each)
        return self._beside[folder].claim(name, into)


class _Pool:
    """Entries by name. The second in a name and the unique id behind it identify a transaction."""

    def __init__(self) -> None:
        self._folders: dict[str, str | None] = {}
        self._shared: dict[str, str] = {}
        self._copies: dict[str, list[str]] = {}

    def knows(self, name: str) -> bool:
        return name in self._folders

    def add(self, folder: str, name: str) -> None:
        folder = self._shared.setdefault(folder, folder)
        first = self._folders.setdefault(name, folder)
        if first is not None and first is not folder:
            known = [first, *self._copies.get(name, ())]
            if os.path.realpath(folder) not in map(os.path.realpath, known):
                self._copies.setdefault(name, []).append(folder)

    def claim(self, name: str, into: Files) -> bool:
        """Whether the entry is here. It is handed over the first time only."""
        for file in (name, *(name + suffix for suffix in _SUFFIXES)):
            if file in self._folders:
                # It goes back under the string that the list keeps, so that only one is held.
                if (folder := self._folders.pop(file)) is not None:
                    into.add(folder, file)
                copies = self._copies.get(file)
                self._folders[file] = copies.pop(0) if copies else None
                return True
        return False

    def rest(self) -> Iterator[tuple[str, str]]:
        for name in sorted(name for name, folder in self._folders.items() if folder is not None):
            for folder in (self._folders[name] or "", *self._copies.get(name, ())):
                yield folder, name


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
    for suffix in _SUFFIXES:
        unique_id = unique_id.removesuffix(suffix)
    is_audit_log = serial.recognises(content) or json_log.recognises(content)
    return is_audit_log and os.fsencode(unique_id) in content.head


def _shows(path: str, recognises: Callable[[Content], bool]) -> bool:
    """Whatever is wrong with a file is reported when it is read."""
    reading = Reading(path)
    try:
        with closing(file_chunks(path, reading)) as raw:
            head, _ = peek(decompressed(raw, reading), limits.INDEX_SAMPLE_BYTES)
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
