"""What a Dask worker tells of itself before it gets an engine."""

import hashlib
import platform
from dataclasses import dataclass
from pathlib import Path

from wafsim import _version
from wafsim.hardware.topology import usable_threads
from wafsim.replay.scoring import host_here
from wafsim.runs.facts import Host

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True, slots=True)
class Machine:
    """Workers with one `identity` share a machine. This one may use its `cores`."""

    identity: str
    cores: frozenset[int]
    host: Host

    @property
    def kind(self) -> str:
        return f"{self.host.processor or self.host.machine} with {self.host.system}"


def this_machine() -> Machine:
    try:
        # Unlike the name, it is the same in all containers of a machine.
        identity = _BOOT_ID.read_text()
    except OSError:
        identity = platform.node()
    return Machine(identity, frozenset(usable_threads()), host_here())


def this_build() -> str:
    """The version, and a digest of the code: two checkouts can have one version."""
    package, digest = Path(_version.__file__).parent, hashlib.sha256()
    sources = (path for path in package.rglob("*") if path.suffix in (".py", ".lua", ".c", ".h"))
    for path in sorted(sources, key=Path.as_posix):
        if "_bundled" not in path.relative_to(package).parts:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{_version.__version__} (build {digest.hexdigest()[:8]})"
