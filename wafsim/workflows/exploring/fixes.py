"""Questions about making one rule cheaper."""

from pathlib import Path

from wafsim.workflows.exploring.desk import Desk
from wafsim.workflows.exploring.typed_paths import typed_path
from wafsim.workflows.fixing.advice import Advice, Adviser
from wafsim.workflows.fixing.effect import Effect
from wafsim.workflows.fixing.fix import Fix
from wafsim.workflows.fixing.saving import Saved, save_fix
from wafsim.workflows.fixing.trial import try_fix


def advice(desk: Desk, rule_id: str) -> Advice:
    """With the times of the run's own host."""
    return desk.kept(Adviser, lambda: Adviser(desk.run)).on(rule_id)


def trial(desk: Desk, fix: Fix) -> Effect:
    """Tells each `Step`, and the `Effect` so far."""
    return try_fix(desk.run, fix, desk.show_secrets, desk.tell)


def save(desk: Desk, fix: Fix, name: str, inputs: tuple[Path, ...]) -> Saved:
    """`name` is as the user typed it."""
    path = typed_path(name, "the fix")
    return save_fix(desk.run, fix, path, (desk.subject.path, *inputs))
