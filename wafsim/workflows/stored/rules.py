"""The rules that a run keeps, as files again, so that they can be loaded and run once more."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from wafsim.engines.kinds import ENGINES, kind_of
from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.native.tracing import TracingSpec
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError
from wafsim.runs.run import Run
from wafsim.workflows.stored.files import stored_name


@contextmanager
def stored_rules(run: Run) -> Iterator[Path]:
    """The entry file, in a temporary folder. The run's paranoia level is in it already."""
    files = run.rule_files()
    if not files:
        raise WafsimError("this run holds no rule files")
    with tempfile.TemporaryDirectory(prefix="wafsim-") as name:
        folder = Path(name).resolve()
        try:
            for file, content in files.items():
                path = (folder / file).resolve()
                if not path.is_relative_to(folder):
                    raise ValueError("a name leads outside")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        except (OSError, ValueError, TypeError) as error:
            raise WafsimError(f"cannot unpack the rules of this run: {error}") from None
        yield folder / next(iter(files))


@contextmanager
def stored_options(run: Run, like: EngineOptions) -> Iterator[tuple[Path, EngineOptions]]:
    """The folder of the run's rules, and options that load them. A run does not keep its `--lua-*`
    options, so those of `like` are pointed at that folder.
    """
    with stored_rules(run) as entry:
        names = list(run.rule_files())
        folder = entry.parents[len(PurePosixPath(names[0]).parts) - 1]

        def stored(paths: Sequence[str]) -> tuple[str, ...]:
            found = (stored_name(path, names) for path in paths)
            return tuple(str(folder / name) for name in found if name)

        named = run.facts.rule_set
        rules, init = stored(named), stored(like.lua.init)
        if ran_seclang(run) or "seclang" in map(kind_of, named):
            rules = (str(entry),)
        elif not rules or len(rules) < len(named):
            # A directory or a glob was named, or the run is too old to say.
            rules = (str(folder if named or run.facts.engine.name == "openapi" else entry),)
        mapping = tuple(each.partition("=")[0] for each in like.lua.map)
        lua = replace(like.lua, init=init, map=mapping)
        yield folder, replace(like, rules=rules, paranoia=None, lua=lua)


def ran_seclang(run: Run) -> bool:
    return run.facts.engine.name in ENGINES["seclang"]


@contextmanager
def stored_tracer(run: Run, past_blocks: bool = False) -> Iterator[TracingSpec]:
    """For a run that `ran_seclang`. The rules' files and lines are those of `run.rules`."""
    with stored_rules(run) as entry:
        options = EngineOptions((str(entry),), run.facts.engine.dialect or "v3", timed=False)
        yield TracingSpec(NativeSpec.from_options(options), past_blocks)
