"""Asks for a file's name, and stays open until something is saved there."""

from collections.abc import Callable
from typing import TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Input, Static

from wafsim.model.errors import WafsimError
from wafsim.terminal.layout import text
from wafsim.tui.dialog import Dialog

_Saved = TypeVar("_Saved")


class SaveFile(Dialog[_Saved]):
    def __init__(self, heading: str, prompt: str, name: str, hint: str) -> None:
        super().__init__(heading, "-small")
        self._prompt, self._hint = prompt, hint
        self._file = Input(name, compact=True)
        self._status = Static(text(hint, "dim"))

    def save_as(self, name: str) -> None:
        """Calls `save_by` with the question that writes it."""
        raise NotImplementedError

    def save_by(self, lane: str, question: Callable[..., _Saved], *arguments: object) -> None:
        self._status.update(text("Saving…"))
        self.ask(lane, question, *arguments, doing="Saving", then=self.dismiss, failed=self._fail)

    def content(self) -> ComposeResult:
        yield Static(text(self._prompt))
        yield from (self._file, self._status)

    def on_input_changed(self, message: Input.Changed) -> None:
        message.stop()
        self._status.update(text(self._hint, "dim"))

    def on_input_submitted(self, message: Input.Submitted) -> None:
        message.stop()
        self.save_as(message.value)

    def _fail(self, error: WafsimError) -> None:
        self._status.update(Text.assemble(("Not saved. ", "bold red"), text(str(error))))
