"""Brings the files of Lua scripts from the user's machine, as the scripts ask for them.

The engine leaves a question in its temporary folder, and waits for the answer there. Its host
carries both.
"""

import pickle
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from wafsim.engines.lua.disk import Disk, use_disk
from wafsim.engines.protocol import Engine, EngineSpec
from wafsim.model.errors import Position, WafsimError
from wafsim.replay.cluster.calls import packed

MAX_FILE_BYTES = 128 * 2**20

_MOST_NAMES_KEPT = 4096
_POLL_SECONDS = 0.002


class Question(NamedTuple):
    path: Path
    wants_content: bool = False


class Entry(NamedTuple):
    """A file that cannot be read has no `content`."""

    real_path: Path
    is_file: bool
    content: bytes | None


def entry_for(question: Question) -> Entry:
    """On the user's machine."""
    path, disk, content = question.path, Disk(), None
    is_file = disk.is_file(path)
    if is_file and question.wants_content:
        with suppress(OSError), path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    if content and len(content) > MAX_FILE_BYTES:
        cause = f"a file of more than {MAX_FILE_BYTES >> 20} MiB does not travel to a cluster"
        raise WafsimError(cause, Position(str(path)))
    return Entry(disk.real_path(path), is_file, content)


class Mailbox:
    """Passes one message at a time from one process to another."""

    def __init__(self, folder: str, name: str) -> None:
        self._path = Path(folder, name)

    def put(self, message: object) -> None:
        draft = self._path.with_suffix(".draft")
        draft.write_bytes(packed(message))
        draft.replace(self._path)

    def take(self) -> object | None:
        try:
            message: object = pickle.loads(self._path.read_bytes())
        except FileNotFoundError:
            return None
        self._path.unlink()
        return message


def mailboxes(folder: str) -> tuple[Mailbox, Mailbox]:
    """For questions, and for entries."""
    return Mailbox(folder, "question"), Mailbox(folder, "entry")


class _UsersDisk(Disk):
    def __init__(self) -> None:
        self._questions, self._entries = mailboxes(tempfile.gettempdir())
        self._looked_up = lru_cache(_MOST_NAMES_KEPT)(self._ask)
        self._folder = tempfile.mkdtemp()
        self._copies: dict[Path, Path] = {}

    def real_path(self, path: Path) -> Path:
        return self._looked_up(Question(path)).real_path

    def is_file(self, path: Path) -> bool:
        return self._looked_up(Question(path)).is_file

    def readable(self, path: Path) -> Path:
        real = self.real_path(path)
        if real not in self._copies:
            self._copies[real] = copy = Path(self._folder, str(len(self._copies)))
            if (content := self._ask(Question(real, wants_content=True)).content) is not None:
                copy.write_bytes(content)
        return self._copies[real]

    def _ask(self, question: Question) -> Entry:
        self._questions.put(question)
        while not isinstance(entry := self._entries.take(), Entry):
            time.sleep(_POLL_SECONDS)
        return entry


@dataclass(frozen=True, slots=True)
class WithUsersFiles:
    """A spec whose engine does not look for scripts' files on its own machine."""

    spec: EngineSpec

    @property
    def files(self) -> Sequence[Path]:
        return self.spec.files

    def open(self) -> Engine:
        use_disk(_UsersDisk())
        return self.spec.open()
