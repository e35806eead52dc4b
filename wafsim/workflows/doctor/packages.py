"""The command that installs a missing piece on this system."""

import platform
import sys

_PIP = "pip install libmodsecurity"
# By system family: libmodsecurity, and a C compiler.
_COMMANDS = {
    "debian": ("sudo apt install libmodsecurity3", "sudo apt install gcc libc6-dev"),
    "fedora": ("sudo dnf install libmodsecurity", "sudo dnf install gcc"),
    "arch": ("sudo pacman -S libmodsecurity", "sudo pacman -S gcc"),
    "darwin": ("brew install modsecurity", None),
}


def library_command() -> str:
    return _commands()[0]


def compiler_command() -> str:
    return _commands()[1] or "install gcc or clang, or set CC"


def _commands() -> tuple[str, str | None]:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {"ID": sys.platform}
    families = (release["ID"], *release.get("ID_LIKE", "").split())
    return next((_COMMANDS[each] for each in families if each in _COMMANDS), (_PIP, None))
