"""Things that tests need from outside the project. Each call skips, with a reason, without it."""

import ctypes.util
import os
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("WAFSIM_TEST_DATA", PROJECT.parent / "shared"))


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs the test data {relative} (set WAFSIM_TEST_DATA to its folder)")
    return path


def program(name, package):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if path is None:
        pytest.skip(f"needs {name} (Debian: {package})")
    return path


def libmodsecurity():
    if ctypes.util.find_library("modsecurity") is None:
        pytest.skip("needs libmodsecurity (Debian: libmodsecurity3)")
