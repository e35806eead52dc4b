"""Puts a compiled probe into the wheel, if this machine can make one. Only the build runs this."""

import runpy
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_PLACE = "wafsim/engines/modsecurity/probe"


class ProbeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        build = runpy.run_path(str(Path(self.root, _PLACE, "build.py")))
        binary = Path(self._folder.name, build["binary_name"]())
        try:
            build["compile_probe"](binary)
        except build["ProbeUnavailableError"] as error:
            self.app.display_warning(f"Building wafsim without its probe: {error}.")
            return
        platform = sysconfig.get_platform().replace("-", "_")
        build_data["force_include"][str(binary)] = f"{_PLACE}/{binary.name}"
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
