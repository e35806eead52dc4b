"""Can the probe's figures be trusted? Holds them against the same library without the probe.

Usage: python benchmarks/probe.py RULES [TRAFFIC...]. Exits 1 if a target is missed.
WAFSIM_LIBMODSECURITY selects the library.

A busy host can halve a machine's speed from one second to the next. So the whole replays that are
compared share one core at the same time, and their run time is their processor time.
"""

import math
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from common import Checks, pin_to_one_core, workloads, write_trace

from wafsim import replay_traffic
from wafsim.analysis.requests import verdicts
from wafsim.analysis.summary import Summary, summarize
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.replay.driver import ReplayOptions, replay
from wafsim.traffic import Source, Traffic

# Run time is compared on a replay that has this many requests, or this many bytes of bodies.
LONG_REQUESTS = 10_000
LONG_BODY_BYTES = 2_000_000
LONG_ROUNDS = 3
# Each process has a speed of its own, so costs are compared over many short replays.
SHORT_SECONDS = 2
SHORT_ROUNDS = 10
REPLAYS = 8
REMOVED = 20


class Job(NamedTuple):
    """Without `probed`, the probe is never loaded; `timed` then times whole requests."""

    trace: str
    rules: tuple[str, ...]
    probed: bool
    timed: bool


class Done(NamedTuple):
    seconds: float
    summary: Summary
    verdicts: list[Any]
    detecting: set[str]

    @property
    def total_ns(self) -> int:
        return self.summary.cost.total_ns


def run(job: Job) -> Done:
    start = sum(os.times()[:4])
    spec = engine_spec("modsecurity", EngineOptions(job.rules, basis="measured", timed=job.probed))
    done = replay(Traffic([Source(job.trace)]), spec, ReplayOptions(job.timed))
    summary = summarize(done)
    seconds = sum(os.times()[:4]) - start
    if job.probed and not done.facts.engine.times_rules:
        sys.exit("This needs the probe; see 'wafsim doctor'.")
    detecting = {rule.id for rule in done.rules.values() if rule.logs and not rule.sums_score}
    return Done(seconds, summary, list(verdicts(done)), detecting)


def at_once(rounds: int, *jobs: Job) -> list[tuple[Done, ...]]:
    """For each job, its result in each round."""
    with ProcessPoolExecutor(len(jobs)) as pool:
        return list(zip(*[list(pool.map(run, jobs)) for _ in range(rounds)], strict=True))


def ratio(figure: str, these: tuple[Done, ...], those: tuple[Done, ...]) -> tuple[float, str]:
    each = [getattr(a, figure) / getattr(b, figure) for a, b in zip(these, those, strict=True)]
    return mean(each), f"{mean(each):.3f} ({min(each):.2f} to {max(each):.2f})"


def check_run_time(checks: Checks, rules: str, trace: str) -> None:
    probed, plain = at_once(
        LONG_ROUNDS,
        Job(trace, (rules,), probed=True, timed=True),
        Job(trace, (rules,), probed=False, timed=False),
    )
    same = [a == b for a, b in zip(probed[0].verdicts, plain[0].verdicts, strict=True)]
    checks.report(f"Verdicts that differ, of {len(same):,}", str(same.count(False)), "0", all(same))
    value, text = ratio("seconds", probed, plain)
    checks.report("Run time against the plain run's", text, "1.15", value <= 1.15)


def check_costs(checks: Checks, rules: str, trace: str, removal: Path) -> None:
    ranked = run(Job(trace, (rules,), probed=True, timed=True))
    chosen = [row.id for row in ranked.summary.rules if row.id in ranked.detecting][:REMOVED]
    removal.write_text(f"SecRuleRemoveById {' '.join(chosen)}\n")
    probed, whole, lighter = at_once(
        SHORT_ROUNDS,
        Job(trace, (rules,), probed=True, timed=True),
        Job(trace, (rules,), probed=False, timed=True),
        Job(trace, (rules, str(removal)), probed=False, timed=True),
    )
    value, text = ratio("total_ns", probed, whole)
    checks.report("Total against an unprobed timing", text, "±10%", abs(value - 1) <= 0.1)
    saved = 1 - ratio("total_ns", lighter, whole)[0]
    predicted = mean(sum(r.share for r in each.summary.rules if r.id in chosen) for each in probed)
    checks.report(
        f"Removing {REMOVED} rules: saved, and predicted",
        f"{saved:.1%}, {predicted:.1%}",
        "±20%",
        abs(saved / predicted - 1) <= 0.2,
    )


def check_repeatability(checks: Checks, rules: str, trace: str) -> None:
    rankings = []
    for _ in range(REPLAYS):
        with replay_traffic(trace, rules, engine="modsecurity") as result:
            rankings.append({row["id"]: row for row in result.summary()["rules"]})
    shared, with_ties = [], []
    for pair in combinations(rankings, 2):
        tops = [list(ranking)[:10] for ranking in pair]
        shared.append(len(set(tops[0]) & set(tops[1])))
        # A rule outside one top 10 must be shown there as tied with those inside.
        with_ties += [
            sum(pair[1 - side][rule]["rank_best"] <= 10 for rule in tops[side]) for side in (0, 1)
        ]
    checks.report(
        f"Top 10 shared, in {len(shared)} pairs: least, mean", f"{min(shared)}, {mean(shared):.1f}"
    )
    least = min(with_ties)
    checks.report("Top 10 shared or shown as ties: least", str(least), "9", least >= 9)
    leaders = list(rankings[0])[:100]
    covered = [
        row["share_low"]
        <= mean(o[rule]["share"] for o in rankings if o is not ranking)
        <= row["share_high"]
        for ranking in rankings
        for rule in leaders
        for row in [ranking[rule]]
    ]
    checks.report(
        "Intervals that hold the other runs' mean",
        f"{mean(covered):.0%}",
        "90%",
        mean(covered) >= 0.9,
    )
    widths = [
        (r["share_high"] - r["share"]) / r["share"]
        for each in rankings
        for r in list(each.values())[:10]
    ]
    checks.report("Width of the top 10's intervals", f"±{mean(widths):.0%}")


def main(rules: str, *traffic: str) -> int:
    pin_to_one_core()
    checks = Checks()
    with tempfile.TemporaryDirectory() as folder:
        trace = os.path.join(folder, "trace")
        for workload, exchanges in workloads(traffic).items():
            print(f"{workload}: {len(exchanges):,} requests, repeated")
            write_trace(trace, exchanges)
            seconds = run(Job(trace, (rules,), probed=False, timed=True)).total_ns / 1e9
            write_trace(trace, exchanges * math.ceil(SHORT_SECONDS / seconds))
            check_repeatability(checks, rules, trace)
            check_costs(checks, rules, trace, Path(folder, "removal.conf"))
            body_bytes = sum(len(each.body) for each in exchanges)
            share = max(len(exchanges) / LONG_REQUESTS, body_bytes / LONG_BODY_BYTES)
            write_trace(trace, exchanges * math.ceil(1 / share))
            check_run_time(checks, rules, trace)
    return int(checks.missed > 0)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
