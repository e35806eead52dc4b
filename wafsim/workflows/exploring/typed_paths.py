"""A file's name as the user types it into a dialog, where no shell expands it."""

import os
from pathlib import Path

from wafsim.model.errors import WafsimError


def typed_path(name: str, purpose: str) -> Path:
    if not name.strip() or "\0" in name:
        raise WafsimError(f"name a file for {purpose}")
    return Path(os.path.expanduser(name.strip()))
