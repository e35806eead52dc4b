"""The tasks that an engine has done, for one whose state can be had only by doing them again."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO


class Journal:
    """It is in a temporary file. If that cannot be written, it `is_whole` no longer."""

    def __init__(self) -> None:
        self.is_whole = True
        self._file: IO[bytes] | None = None
        self._count = 0

    def add(self, task: object) -> None:
        if not self.is_whole:
            return
        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            pickle.dump(task, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
            self._count += 1
        except OSError:
            self.close()

    def __iter__(self) -> Iterator[object]:
        """To be read to its end before more is added."""
        if self._file:
            self._file.seek(0)
            yield from (pickle.load(self._file) for _ in range(self._count))

    def close(self) -> None:
        self.is_whole = False
        if self._file:
            with suppress(OSError):
                self._file.close()
