import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def folder():
    """Unlike `tmp_path`, one that Apache's user can enter and save uploads in."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        yield Path(name).resolve()
