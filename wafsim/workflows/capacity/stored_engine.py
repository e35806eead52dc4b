"""The SecLang rules that a run keeps, in an engine that needs no server."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from wafsim.engines.modsecurity.witnesses import can_stop
from wafsim.engines.protocol import EngineOptions, EngineSpec
from wafsim.engines.registry import engine_spec
from wafsim.runs.run import Run
from wafsim.workflows.stored.rules import ran_seclang, stored_rules, stored_tracer

_SWITCHED_ON = re.compile(rb"(?i)ruleEngine\W+on\b")


@contextmanager
def stored_spec(
    run: Run, *, timed: bool, paranoia: int | None = None, without: Collection[str] = ()
) -> Iterator[EngineSpec]:
    engine = run.facts.engine
    with stored_rules(run) as entry:
        with entry.open("a") as file:
            file.writelines(f"\nSecRuleRemoveById {rule}" for rule in sorted(without))
        options = EngineOptions((str(entry),), engine.dialect or "v3", paranoia, timed=timed)
        # Not the run's own library: a run file must not be able to name code to load.
        yield engine_spec("native" if engine.name == "native" else "auto", options)


def stops_at_blocks(run: Run) -> bool:
    if not ran_seclang(run):
        return True
    # To load the rules takes long, and most that only detect show it at a glance.
    if not _SWITCHED_ON.search(next(iter(run.rule_files().values()), b"")):
        return False
    with stored_tracer(run) as spec:
        return can_stop(spec.native.ruleset)
