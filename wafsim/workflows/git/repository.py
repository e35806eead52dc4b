"""Reads a git repository with commands that change nothing in it and fetch nothing."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, Self

from wafsim.model.errors import WafsimError

SYMLINK, SUBMODULE = "120000", "160000"

# A hook sets these for its own repository, and they would hold for a submodule too.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_SETTINGS = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    # An older git fetches what a partial clone lacks, unless no protocol is allowed.
    "GIT_ALLOW_PROTOCOL": "none",
    "LC_ALL": "C",
}
_SHALLOW = (
    "; this is a shallow clone, so fetch it first (git fetch --unshallow, fetch-depth: 0 on GitHub "
    "or GIT_DEPTH: 0 on GitLab)"
)


class TreeEntry(NamedTuple):
    """`path` is where the file belongs in the work tree."""

    mode: str
    object: str
    size: int
    path: Path


@dataclass(frozen=True, slots=True)
class Repository:
    root: Path

    @classmethod
    def around(cls, folder: Path) -> Self | None:
        done = _git(folder, "rev-parse", "--show-toplevel")
        if done.returncode == 0:
            return cls(Path(os.fsdecode(done.stdout.rstrip(b"\r\n"))).resolve())
        if b"not a git repository" in done.stderr:
            return None
        raise _failure(done)

    def commit(self, ref: str) -> str:
        if not ref or ref.startswith("-") or "\0" in ref:
            raise WafsimError(f"git:{ref} names no commit; use a branch, tag or hash, as git:main")
        if commit := self.find_commit(ref):
            return commit
        hint = ""
        if self.find_commit(f"origin/{ref}"):
            hint = f"; did you mean git:origin/{ref}?"
        elif self._output("rev-parse", "--is-shallow-repository").strip() == b"true":
            hint = _SHALLOW
        raise WafsimError(f"the git repository {self.root} has no commit '{ref}'{hint}")

    def find_commit(self, ref: str) -> str | None:
        # In two steps, because a suffix would become part of a ref such as :/text.
        for suffix in ("", "^{commit}"):
            done = _git(self.root, "rev-parse", "--verify", "--quiet", ref + suffix)
            ref = done.stdout.decode("ascii", "replace").strip()
            if done.returncode or not ref.isalnum():
                return None
        return ref

    def tree(self, commit: str) -> Iterator[TreeEntry]:
        for record in self._records("ls-tree", "-r", "-l", "-z", "--full-tree", commit):
            facts, _, name = record.partition("\t")
            mode, _, identity, size = facts.split()
            # Git itself refuses to check out such a name.
            if not {"", ".", "..", ".git"} & set(name.lower().split("/")):
                yield TreeEntry(
                    mode, identity, int(size) if size.isdigit() else 0, self.root / name
                )

    def untracked(self, ignored: bool) -> list[Path]:
        """A directory without a tracked file is one path."""
        options = ["--others", "--directory", "--exclude-standard", *["--ignored"] * ignored]
        return [self.root / name for name in self._records("ls-files", "-z", *options)]

    def contents(self, entries: Sequence[TreeEntry]) -> Iterator[bytes]:
        with tempfile.TemporaryFile() as answers:
            asked = "".join(f"{entry.object}\n" for entry in entries).encode()
            done = _git(self.root, "cat-file", "--batch", asked=asked, answers=answers)
            answers.seek(0)
            for entry in entries:
                header = answers.readline().split()
                if done.returncode or header[1:2] != [b"blob"]:
                    raise WafsimError(
                        f"git lacks an old version of {entry.path}; in a partial clone, check "
                        "that commit out once, or clone without --filter"
                    )
                yield answers.read(int(header[2]) + 1)[:-1]

    def _records(self, *arguments: str) -> list[str]:
        return [os.fsdecode(each) for each in self._output(*arguments).split(b"\0") if each]

    def _output(self, *arguments: str) -> bytes:
        done = _git(self.root, *arguments)
        if done.returncode:
            raise _failure(done)
        return done.stdout


def _git(
    folder: Path, *arguments: str, asked: bytes = b"", answers: IO[bytes] | None = None
) -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    try:
        return subprocess.run(
            ["git", "-C", folder, "-c", "core.fsmonitor=false", *arguments],
            input=asked,
            stdout=answers or subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment | _SETTINGS,
            check=False,
        )
    except FileNotFoundError:
        raise WafsimError("a git: baseline needs git, which is not installed") from None


def _failure(done: subprocess.CompletedProcess[bytes]) -> WafsimError:
    words = done.stderr.decode(errors="replace").removeprefix("fatal: ").split()
    return WafsimError(f"git failed: {' '.join(words)[:500]}")
