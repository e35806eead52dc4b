"""Small git repositories."""

import subprocess

from tests import needs

SETTINGS = ("user.name=Test", "user.email=test@example.com", "commit.gpgsign=false")


def git(folder, *arguments):
    settings = [word for each in SETTINGS for word in ("-c", each)]
    command = [needs.program("git", "git"), "-C", folder, *settings, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files):
    """Writes the files and commits all, in a new repository if need be. Returns the hash."""
    write_files(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")
    return git(folder, "rev-parse", "HEAD")
