"""The way back from a run to the files that it was made of, as they are today."""

import glob
import os
from dataclasses import replace
from pathlib import Path

from wafsim.engines.protocol import EngineOptions
from wafsim.engines.shared_library import OVERRIDE_VARIABLE, is_installed
from wafsim.model.errors import Position, WafsimError
from wafsim.model.urls import local_path
from wafsim.replay.driver import ReplayOptions
from wafsim.runs.run import Run
from wafsim.traffic.sources import STDIN, Source
from wafsim.workflows.replaying import ReplayJob

_TOO_OLD = "this run does not say how it was made, as older runs do not; replay the traffic once"
_NEEDS_FFI = (
    "this run was made with --lua-allow-ffi, which a run file cannot switch on; give that option "
    "to 'wafsim replay' yourself"
)
_FROM_URL = "a run file cannot make wafsim open a URL; give it to 'wafsim replay' yourself"
_STREAMS = ("/dev/stdin", "/dev/fd/", "/proc/")


def job_again(run: Run, out: Path | None) -> ReplayJob:
    """The replay that made the run, for `run_replay` in any working folder."""
    origin = run.facts.origin
    if origin is None:
        raise WafsimError(_TOO_OLD)
    options, folder = rules_today(run), working_folder(run)
    reading = origin.reading
    for name in (*(path for path, _ in origin.sources), *reading.keylogs, *reading.labels):
        if (path := local_path(name)) is None:
            raise WafsimError(_FROM_URL, Position(name))
        if path == STDIN or path.startswith(_STREAMS):
            raise WafsimError("this run read standard input or a pipe, which cannot be read again")
        _check_present(path, folder)
    return ReplayJob(
        [Source(*each) for each in origin.sources],
        [origin.engine],
        replace(options, library=None),
        ReplayOptions(run.facts.timed, origin.jobs, origin.timeout),
        reading,
        out and out.absolute(),
        libraries=[options.library] if options.library else [],
        is_demo=origin.is_demo,
        folder=folder,
        budget=origin.budget,
    )


def rules_today(run: Run) -> EngineOptions:
    """Options that load the run's rule files from disk, in its `working_folder`."""
    origin, folder = run.facts.origin, working_folder(run)
    if not run.facts.rule_set:
        raise WafsimError(_TOO_OLD)
    check_guards(run)
    options = replace(own_options(run), rules=tuple(run.facts.rule_set))
    model = [origin.model] if origin and origin.model else []
    for path in (*options.rules, *options.lua.init, *model):
        _check_present(path, folder)
    return options


def own_options(run: Run) -> EngineOptions:
    """Those of the run's replay, without rules, as far as it knows them and they apply here."""
    facts, origin = run.facts, run.facts.origin
    if origin is None:
        dialect = "v2" if facts.engine.dialect == "v2" else "v3"
        basis = facts.engine.basis if facts.timed else None
        return EngineOptions((), dialect, facts.paranoia, basis=basis)
    folder = working_folder(run)
    model = origin.model and str(folder / origin.model)
    library = origin.library and str(folder / origin.library)
    return EngineOptions(
        (),
        origin.dialect,
        facts.paranoia,
        library=library if library and is_installed(library) else None,
        basis=origin.basis or ("modeled" if model else None),
        model=model if model and os.path.isfile(model) else None,
        timeout=origin.timeout,
        lua=origin.lua,
    )


def check_guards(run: Run) -> None:
    """Refuses where a replay would load native code on the word of a run file."""
    origin = run.facts.origin
    if origin and origin.needs_ffi:
        raise WafsimError(_NEEDS_FFI)
    if origin and origin.library and own_options(run).library is None:
        raise WafsimError(
            f"this run was made with --library {origin.library}, and a run file cannot make "
            f"wafsim load a library; if you trust it, name it in {OVERRIDE_VARIABLE}"
        )


def working_folder(run: Run) -> Path:
    """That of the run; or the current one, if that is gone or the run does not say."""
    origin = run.facts.origin
    return Path(origin.folder if origin and os.path.isdir(origin.folder) else "").absolute()


def source_file(run: Run, rule_id: str) -> Path:
    """The absolute path of the file that holds the rule."""
    rule = run.rules.get(rule_id)
    if rule is None:
        raise WafsimError(f"this run has no rule {rule_id}")
    path = working_folder(run) / rule.file
    if os.path.isfile(path):
        return path
    if not rule.file or rule.file.startswith("("):
        raise WafsimError(f"wafsim added rule {rule_id}, so it stands in no file")
    hint = "" if run.facts.origin or os.path.isabs(rule.file) else "; start where the run was made"
    raise WafsimError(f"the file of rule {rule_id} is no longer there{hint}", Position(str(path)))


def _check_present(name: str, folder: Path) -> None:
    matches = glob.iglob(os.path.expanduser(name), root_dir=folder, recursive=True)
    if not os.path.exists(folder / name) and next(matches, None) is None:
        raise WafsimError("this input of the run is no longer there", Position(str(folder / name)))
