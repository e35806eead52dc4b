"""The files that a run was made of, which no output may replace."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wafsim.engines.registry import engine_spec
from wafsim.model.errors import WafsimError
from wafsim.model.urls import file_behind
from wafsim.runs.run import Run
from wafsim.runs.schema import restored
from wafsim.workflows.stored.origin import own_options, working_folder
from wafsim.workflows.stored.rules import ran_seclang


def inputs_of(run: Run, with_labels: bool = True) -> Iterator[Path]:
    """As far as they can be found from here: a run may have been moved."""
    folder, origin = working_folder(run), run.facts.origin
    names = {
        *filter(None, (file_behind(each.path) for each in run.facts.recordings)),
        *(restored(path) for (path,) in run.query("SELECT path FROM files")),
        *(rule.file for rule in run.rules.values()),
        *run.facts.rule_set,
    }
    if origin:
        names.update(origin.reading.keylogs, origin.lua.init)
        names.update(filter(None, (origin.model, origin.library)))
        names.update(origin.reading.labels if with_labels else ())
    yield from (folder / name for name in names)
    if run.facts.rule_set:
        engine = "native" if ran_seclang(run) else run.facts.engine.name
        rules = tuple(str(folder / name) for name in run.facts.rule_set)
        # Only loading finds the lists, and the included files that hold no rule.
        with suppress(WafsimError):
            yield from engine_spec(engine, replace(own_options(run), rules=rules)).files
