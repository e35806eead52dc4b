"""`wafsim replay` as a function, and the way back into a saved run."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from wafsim.engines.protocol import EngineOptions
from wafsim.model.lua_options import LuaOptions
from wafsim.model.rules import Basis
from wafsim.replay.driver import ReplayOptions
from wafsim.runs.run import Run
from wafsim.traffic import labelled_sources
from wafsim.workflows.api.arguments import (
    COUNT,
    PARANOIA,
    Names,
    PathName,
    Paths,
    budget_seconds,
    optional_text,
    patience,
    read_options,
    text,
    texts,
)
from wafsim.workflows.api.result import Result
from wafsim.workflows.replaying import ReplayJob, run_replay


def replay_traffic(
    traffic: Paths = (),
    rules: Paths = (),
    *,
    benign: Paths = (),
    attack: Paths = (),
    labels: Paths = (),
    engine: Names = "auto",
    dialect: str = "v3",
    paranoia: int | None = None,
    cost: bool = True,
    budget: float | Literal["all"] | None = None,
    strict: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float = 10.0,
    out: PathName | None = None,
    library: Paths = (),
    basis: Basis | None = None,
    model: PathName | None = None,
    hardware: PathName | None = None,
    log_format: str | None = None,
    keylog: Paths = (),
    client_header: str | None = None,
    trusted_proxy: Names = (),
    host: Names = (),
    path: Names = (),
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    versus: Paths = (),
    lua_init: Paths = (),
    lua_map: Names = (),
    lua_shared: Names = (),
    lua_body_buffer: str | None = None,
    lua_vm: str | None = None,
    lua_runtime: str | None = None,
    lua_allow_ffi: bool = False,
    lua_regex: str | None = None,
) -> Result:
    """Does what `wafsim replay` does; the arguments are its options.

    Raises WafsimError on bad input. On Ctrl-C it saves the partial run to `out`, if that is given,
    and raises KeyboardInterrupt.
    """
    job = ReplayJob(
        labelled_sources(
            texts("traffic", traffic), texts("benign", benign), texts("attack", attack)
        ),
        texts("engine", engine),
        EngineOptions(
            texts("rules", rules),
            text("dialect", dialect),
            None if paranoia is None else PARANOIA("paranoia", paranoia),
            basis=basis,
            model=optional_text("model", model),
            lua=LuaOptions(
                texts("lua_init", lua_init),
                texts("lua_map", lua_map),
                texts("lua_shared", lua_shared),
                lua_body_buffer,
                lua_vm,
                lua_runtime,
                lua_allow_ffi,
                lua_regex,
            ),
        ),
        ReplayOptions(
            cost,
            COUNT("jobs", jobs),
            patience(timeout),
            scheduler=optional_text("scheduler", scheduler),
        ),
        read_options(
            labels=labels,
            strict=strict,
            log_format=log_format,
            keylog=keylog,
            client_header=client_header,
            trusted_proxy=trusted_proxy,
            host=host,
            path=path,
            since=since,
            until=until,
        ),
        None if out is None else Path(text("out", out)),
        libraries=texts("library", library),
        versus=texts("versus", versus),
        hardware=optional_text("hardware", hardware),
        budget=budget_seconds(budget),
    )
    target = job.target()
    run, *others = run_replay(job)
    if run.facts.partial:
        run.close()
        raise KeyboardInterrupt
    return Result(run, *others, target=target, hardware=job.hardware)


def open_run(path: PathName) -> Result:
    """Opens a file that `--out` wrote."""
    return Result(Run.open(Path(text("path", path))))
