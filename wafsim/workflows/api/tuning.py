"""`wafsim tune` as a function."""

from datetime import datetime
from pathlib import Path

from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError
from wafsim.replay.driver import ReplayOptions
from wafsim.traffic import labelled_sources
from wafsim.workflows.api.arguments import (
    COUNT,
    PARANOIA,
    Names,
    PathName,
    Paths,
    flag,
    optional_text,
    patience,
    read_options,
    text,
    texts,
)
from wafsim.workflows.api.records import Json, as_json
from wafsim.workflows.tuning.job import TuneJob, run_tune
from wafsim.workflows.tuning.search import FIRST_ID


def tune_rules(
    traffic: Paths = (),
    rules: Paths = (),
    *,
    benign: Paths = (),
    attack: Paths = (),
    labels: Paths = (),
    out: PathName | None = None,
    suspected: bool = False,
    free_text: Names = (),
    first_id: int = FIRST_ID,
    engine: str = "auto",
    dialect: str = "v3",
    paranoia: int | None = None,
    strict: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float = 10.0,
    log_format: str | None = None,
    keylog: Paths = (),
    client_header: str | None = None,
    trusted_proxy: Names = (),
    host: Names = (),
    path: Names = (),
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    show_secrets: bool = False,
) -> Json:
    """Does what `wafsim tune` does, and returns the object that `--format json` prints.

    The arguments are its options. Without `out`, nothing is written.
    """
    if not (rule_files := texts("rules", rules)):
        raise WafsimError("name the rules to tune")
    job = TuneJob(
        labelled_sources(
            texts("traffic", traffic), texts("benign", benign), texts("attack", attack)
        ),
        EngineOptions(
            rule_files,
            text("dialect", dialect),
            None if paranoia is None else PARANOIA("paranoia", paranoia),
        ),
        text("engine", engine),
        ReplayOptions(
            jobs=COUNT("jobs", jobs),
            timeout=patience(timeout),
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
        flag("suspected", suspected),
        texts("free_text", free_text),
        COUNT("first_id", first_id),
        flag("show_secrets", show_secrets),
    )
    return as_json(run_tune(job))
