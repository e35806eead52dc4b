"""Answers a sandbox's questions about files, and remembers which were read."""

import os
from pathlib import Path

from wafsim.engines.lua.disk import disk
from wafsim.engines.lua.files import ScriptFiles
from wafsim.engines.lua.limits import MAX_SNAPSHOT_BYTES
from wafsim.engines.lua.remarks import Remarks
from wafsim.model.rules import Discoveries

_SNIFFED_BYTES = 4096


class FileAccess:
    """Several VMs can share one. `warnings` and `notes` also take what the scripts remark."""

    def __init__(self, files: ScriptFiles) -> None:
        self.files = files
        self.warnings, self.notes = Remarks(), Remarks()
        self._read: set[Path] = set()
        self._lower_case: list[bytes] = []
        self._snapshot_bytes = 0
        self._discoveries = Discoveries()

    def find(self, name: str) -> Path | None:
        """The regular file that a script means."""
        path = self.files.locate(name)
        return path if path is not None and disk().is_file(path) else None

    def complain(self, name: str) -> None:
        """Says why a file was not found. A firewall without its rule files lets everything pass."""
        if self.files.locate(name) is not None:
            cause = f"{name}, which does not exist"
        elif prefix := self.files.likely_mapping(name):
            cause = f"files under {prefix}, outside its directory: add --lua-map {prefix}"
        else:
            cause = f"{name}, outside its directory: --lua-map can lead there"
        self.warnings.add(f"The script could not read {cause}.")

    def record(self, path: Path, is_data: bool = False) -> None:
        if path in self._read:
            return
        self._read.add(path)
        self._discoveries.files.add(path)
        name, room = self.files.short_name(path), MAX_SNAPSHOT_BYTES - self._snapshot_bytes
        try:
            with disk().readable(path).open("rb") as file:
                content = file.read(room + 1)
        except OSError:
            return
        if len(content) <= room:
            self._snapshot_bytes += len(content)
            self._lower_case.append(content.lower())
            self._discoveries.snapshot[os.fsencode(name).decode("utf-8", "replace")] = content
        if is_data and (oddity := _oddity(content[:_SNIFFED_BYTES])):
            self.notes.add(f"{name} {oddity}, and a script reads those bytes as they are.")

    def holds(self, lower_case: bytes) -> bool:
        """Whether a file that was read has this text."""
        return any(lower_case in content for content in self._lower_case)

    def take_discoveries(self) -> Discoveries:
        taken, self._discoveries = self._discoveries, Discoveries()
        taken.notes = list(self.notes.take())
        return taken


def _oddity(start: bytes) -> str | None:
    if start.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        return "starts with a byte order mark"
    return "has CRLF line ends" if b"\r\n" in start else None
