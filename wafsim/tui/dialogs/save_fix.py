"""Asks where to save a fix."""

from wafsim.tui.dialogs.save_file import SaveFile
from wafsim.workflows.exploring.fixes import save
from wafsim.workflows.fixing.fix import Fix
from wafsim.workflows.fixing.saving import Saved, usual_file

# Not the trial's, which goes on meanwhile.
_LANE = "saving"
_HINT = "Enter saves. A file of earlier fixes is added to."


class SaveFix(SaveFile[Saved]):
    def __init__(self, fix: Fix) -> None:
        prompt = f"A file to load {fix.place} the rules:"
        super().__init__("Save the fix", prompt, usual_file(fix), _HINT)
        self._fix = fix

    def save_as(self, name: str) -> None:
        inputs = (*self.state.inputs, *filter(None, [self.state.baseline]))
        self.save_by(_LANE, save, self._fix, name, inputs)
