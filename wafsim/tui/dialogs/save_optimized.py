"""Asks where to write the optimized rules."""

from pathlib import Path

from wafsim.tui.dialogs.save_file import SaveFile
from wafsim.workflows.exploring.optimizing import Wish, write

_HINT = "Enter saves. Only a file that was generated before is replaced."


class SaveOptimized(SaveFile[Path]):
    """The result is held by the process of the `lane` that made it."""

    def __init__(self, lane: str, wish: Wish, tradeoffs: int) -> None:
        prompt = "A file to load instead of the rules"
        prompt += f". It inspects less, by {tradeoffs:,} of its changes:" if tradeoffs else ":"
        super().__init__("Save the optimized rules", prompt, "wafsim-optimized.conf", _HINT)
        self._lane, self._wish = lane, wish

    def save_as(self, name: str) -> None:
        self.save_by(self._lane, write, self._wish, name)
