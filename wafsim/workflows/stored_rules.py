"""The rules that a run keeps, as files again, so that they can be loaded and run once more."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wafsim.engines.kinds import ENGINES
from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.native.tracing import TracingSpec
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError
from wafsim.runs.run import Run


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


def ran_seclang(run: Run) -> bool:
    return run.facts.engine.name in ENGINES["seclang"]


@contextmanager
def stored_tracer(run: Run, past_blocks: bool = False) -> Iterator[TracingSpec]:
    """For a run that `ran_seclang`. The rules' files and lines are those of `run.rules`."""
    with stored_rules(run) as entry:
        options = EngineOptions((str(entry),), run.facts.engine.dialect or "v3", timed=False)
        yield TracingSpec(NativeSpec.from_options(options), past_blocks)
