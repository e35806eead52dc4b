"""How often `wafsim diff` sees a change in cost where there is none, and finds one that is there.

    python benchmarks/diff.py RULES [TRAFFIC...]

The rules are replayed several times, one replay after the other, and every pair is compared. Two
replays of the same rules do the same work, so they test little. The intervals are tested by
declaring rules edited that are not.
"""

import random
import sys
import tempfile
from itertools import combinations, product
from pathlib import Path

from common import Checks

from wafsim import replay_traffic
from wafsim.analysis.cost_changes import Edits, cost_change
from wafsim.runs.run import Run
from wafsim.workflows.bundled import DEMO_CAPTURE
from wafsim.workflows.diffing.job import diff_runs

REPLAYS = 8
PLANTED_REPLAYS = 3
PLANTED_ID = "99999001"
PLANTED = (
    f'SecRule REQUEST_HEADERS|REQUEST_URI|ARGS "@rx \\w{{0,30}}\\w{{0,30}}\\W" '
    f'"id:{PLANTED_ID},phase:1,pass,nolog,t:hexEncode"\n'
)


def replays(count: int, traffic: list[str], rules: list[str], folder: Path) -> list[Run]:
    paths = [folder / f"{len(rules)}-{number}.run" for number in range(count)]
    for path in paths:
        replay_traffic(traffic, rules, out=path).close()
    return list(map(Run.open, paths))


def main(rules: str, *named: str) -> int:
    traffic, checks = list(named) or [str(DEMO_CAPTURE)], Checks()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "planted.conf").write_text(PLANTED)
        plain = replays(REPLAYS, traffic, [rules], folder)
        planted = replays(PLANTED_REPLAYS, traffic, [str(folder / "planted.conf"), rules], folder)
        totals = [run.value("SELECT sum(cost_ns) FROM requests") for run in plain]
        print(f"The slowest replay took {max(totals) / min(totals):.2f} times the fastest's time.")
        pairs = list(combinations(plain, 2))
        same = [diff_runs(*pair).cost for pair in pairs]
        alarms = sum(not each or each.significant or bool(each.rules) for each in same)
        checks.report(f"Same rules, alarms in {len(pairs)}", str(alarms), "none", alarms == 0)
        ids, draw = list(plain[0].totals.rules), random.Random(0)
        for title, count in (("10", 10), ("half", len(ids) // 2), ("all", len(ids))):
            starts = (draw.randrange(len(ids) - count + 1) for _ in pairs)
            found = [
                cost_change(*pair, Edits(set(ids[start : start + count])))
                for pair, start in zip(pairs, starts, strict=True)
            ]
            for what, alarms in (
                ("the total", sum(each.significant for each in found if each)),
                ("any rule", sum(bool(each.rules) for each in found if each)),
            ):
                subject = f"{title} declared edited, alarms on {what} in {len(pairs)}"
                checks.report(subject, str(alarms), "at most 15%", alarms <= 0.15 * len(pairs))
        costs = [each for pair in product(plain, planted) if (each := diff_runs(*pair).cost)]
        caught = sum(c.significant and [r.id for r in c.rules] == [PLANTED_ID] for c in costs)
        sizes = f"{min(c.change for c in costs):+.0%} to {max(c.change for c in costs):+.0%}"
        checks.report(
            f"Added rule ({sizes}), caught in {len(costs)}",
            str(caught),
            "90%",
            caught >= 0.9 * len(costs),
        )
    return int(bool(checks.missed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
