"""Do the native engine's fast and profiling paths give the same outcome for every request?

Outcomes are compared whole: the verdict, scores, limits, and each match with its values.
Usage: python benchmarks/paths.py v3|v2 RULES TRAFFIC... Exits 1 if anything differs.
A capture's key log stands beside it, with the extension .keylog.
"""

import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

from common import Checks

from wafsim.engines.protocol import EngineOptions, Heartbeat
from wafsim.engines.registry import engine_spec
from wafsim.traffic import ReadOptions, Source, Traffic

BATCH = 500


def main(dialect: str, rules: str, *paths: str) -> int:
    checks, spec = Checks(), engine_spec("native", EngineOptions((rules,), dialect))
    fast, profiling = spec.open(), spec.open()
    for path in paths:
        keylog = Path(path).with_suffix(".keylog")
        reading = ReadOptions(keylogs=(str(keylog),) if keylog.exists() else ())
        exchanges, requests, differing, miscounted = iter(Traffic([Source(path)], reading)), 0, 0, 0
        while batch := list(islice(exchanges, BATCH)):
            # A batch of one would take the plain path.
            batch = batch * 2 if len(batch) == 1 else batch
            found = fast.run(batch, False, Heartbeat())
            expected = profiling.run(batch, True, Heartbeat())
            requests += len(batch)
            miscounted += found.totals.matches != expected.totals.matches
            differing += sum(
                one != replace(other, cost_ns=None, rule_ns=None)
                for one, other in zip(found.outcomes, expected.outcomes, strict=True)
            )
        result = f"{differing:,} of {requests:,} differ" + ", and counts" * bool(miscounted)
        checks.report(path[-52:], result, "none", not (differing or miscounted))
    return int(checks.missed > 0)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
