"""The disk on which scripts' files lie. An engine on a cluster uses that of the user's machine."""

import os
from pathlib import Path


class Disk:
    """This machine's."""

    def real_path(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)

    def readable(self, path: Path) -> Path:
        """Where this process can open the file."""
        return path


_in_use = Disk()


def disk() -> Disk:
    return _in_use


def use_disk(other: Disk) -> None:
    """For the rest of the process, which runs one engine."""
    global _in_use
    _in_use = other
