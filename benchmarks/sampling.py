"""Does a sampled replay rank rules as a full one does? Holds the two against each other.

Each workload is replayed in full, and then with a budget and several seeds. Times are of whole
replays. The native engine's modeled costs repeat to about 2%, so they show the error of the sample;
libmodsecurity's have the machine's drift in them too. So it is replayed in full before and after
the samples, and those two runs are held against each other as well.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean, median

from common import Checks, write_trace
from distinct_traffic import browser_requests, json_requests

from wafsim.analysis.ranking import CostSummary, RuleRow, rank_rules, summarize_cost
from wafsim.engines.native.cost_model.estimator import local_yardstick_ns
from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.exchange import Exchange
from wafsim.replay.budget.sampler import Budget
from wafsim.replay.driver import ReplayOptions, replay
from wafsim.traffic import Source, Traffic
from wafsim.workflows.budgeting import replay_on_budget, verdict_spec
from wafsim.workflows.lineup import Entry

TOP = 10
LEAST_SHARED = 9
MOST_ERROR = 0.05
MOST_TIME = 0.1
# One request in so many is a browser's, with arguments and cookies.
BROWSER_EVERY = 20
# One request in so many is a JSON body with this part of 27 KB.
JSON_BODIES = ((25, 0.02), (100, 0.1), (2500, 1.0))


@dataclass(frozen=True)
class Replayed:
    seconds: float
    cost: CostSummary
    rules: list[RuleRow]


def mixed_traffic(log: Sequence[Exchange]) -> Iterator[Exchange]:
    """The log, with some of its requests replaced by generated ones whose values are distinct."""
    draw, bodies, pages = random.Random(0), json_requests(len(log)), browser_requests(len(log))
    for number, exchange in enumerate(log):
        if parts := [part for every, part in JSON_BODIES if number % every == every // 2 - 1]:
            yield _cut(next(bodies), parts[-1] * draw.uniform(0.7, 1))
        else:
            yield exchange if number % BROWSER_EVERY else next(pages)


def _cut(exchange: Exchange, part: float) -> Exchange:
    items = json.loads(exchange.body)["items"]
    body = json.dumps({"items": items[: max(round(part * len(items)), 1)]}).encode()
    headers = dict(exchange.headers) | {b"Content-Length": b"%d" % len(body)}
    return replace(exchange, body=body, headers=tuple(headers.items()))


def replayed(path: str, entry: Entry, budget: Budget | None = None) -> Replayed:
    start = time.monotonic()
    traffic, spec = Traffic([Source(path)]), engine_spec(entry.engine, entry.options)
    if budget is None:
        run = replay(traffic, spec, ReplayOptions())
    else:
        specs = verdict_spec(entry, spec, is_compared=False), spec
        run = replay_on_budget(traffic, specs, ReplayOptions(), budget)
    with closing(run):
        seconds, cost = time.monotonic() - start, summarize_cost(run)
        assert cost is not None
        return Replayed(seconds, cost, rank_rules(run, Counter()))


def times_by_rule(runs: Sequence[Replayed]) -> Counter[str]:
    """Their mean."""
    times = Counter[str]()
    for run in runs:
        times.update({row.id: (row.total_ns or 0) // len(runs) for row in run.rules})
    return times


def shared(run: Replayed, times: Counter[str]) -> int:
    return len({row.id for row in run.rules[:TOP]} & dict(times.most_common(TOP)).keys())


def covers(low: int | None, high: int | None, truth: float) -> bool:
    return (low or 0) <= truth <= (high or 0)


def start_up_seconds(path: str, entry: Entry) -> tuple[float, float]:
    """Of a full and of a sampled replay: what each takes for a few requests, and no budget."""
    with tempfile.TemporaryDirectory() as folder:
        few = write_trace(str(Path(folder, "few.jsonl")), list(islice(Traffic([Source(path)]), 8)))
        times = [
            min(replayed(few, entry, budget).seconds for _ in range(2))
            for budget in (None, Budget(1e-6))
        ]
    return times[0], times[1]


def compare(path: str, entry: Entry, share: float, seeds: int, checks: Checks) -> None:
    full_start, sampled_start = start_up_seconds(path, entry)
    fulls = [replayed(path, entry)]
    seconds = share * fulls[0].seconds
    samples = [replayed(path, entry, Budget(seconds, seed=seed)) for seed in range(seeds)]
    if entry.engine != "native":
        fulls.append(replayed(path, entry))
    times, total = times_by_rule(fulls), fmean(run.cost.total_ns for run in fulls)
    full_seconds = fmean(run.seconds for run in fulls)
    sizes = [run.cost.sampling.timed for run in samples if run.cost.sampling]
    checks.report("Seconds of a full replay, and the budget", f"{full_seconds:.1f}, {seconds:.1f}")
    checks.report("Requests timed, median", f"{median(sizes or [0]):,.0f}")
    sampled_seconds = median(run.seconds for run in samples)
    for what, ratio in (
        ("Time against it", sampled_seconds / full_seconds),
        (
            "The same, start-up aside",
            (sampled_seconds - sampled_start) / (full_seconds - full_start),
        ),
    ):
        checks.report(what, f"{ratio:.3f}", f"{MOST_TIME}", ratio <= MOST_TIME)
    tops = [shared(run, times) for run in samples]
    found, target = f"{median(tops):g}, {min(tops)}", f"{LEAST_SHARED}"
    checks.report("Top 10 shared: median, least", found, target, median(tops) >= LEAST_SHARED)
    errors = [abs(run.cost.total_ns / total - 1) for run in samples]
    found, target = f"{median(errors):.1%}, {max(errors):.1%}", f"{MOST_ERROR:.0%}"
    checks.report("Error of the total: median, most", found, target, median(errors) <= MOST_ERROR)
    held = sum(covers(run.cost.total_low_ns, run.cost.total_high_ns, total) for run in samples)
    margin = median([run.cost.sampling.margin for run in samples if run.cost.sampling] or [0])
    checks.report("Intervals that hold the total; width", f"{held} of {seeds}; ±{margin:.1%}")
    rows = [row for run in samples for row in run.rules[: 5 * TOP]]
    held = sum(covers(row.total_low_ns, row.total_high_ns, times[row.id]) for row in rows)
    checks.report("Intervals that hold a rule of the top 50", f"{held / len(rows):.0%}")
    if len(fulls) > 1:
        drift = abs(fulls[1].cost.total_ns / fulls[0].cost.total_ns - 1)
        alike = shared(fulls[1], times_by_rule(fulls[:1]))
        checks.report("Two full replays: top 10 shared; total off by", f"{alike}; {drift:.1%}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("rules")
    parser.add_argument("--engine", choices=("modsecurity", "native"), action="append")
    parser.add_argument("--only", choices=("log", "mixed"))
    parser.add_argument("--seeds", type=int, default=7)
    parser.add_argument("--share", type=float, default=0.04, help="of a full replay's time")
    parser.add_argument("--scale", type=float, default=1.0, help="a part of each workload")
    arguments, checks = parser.parse_args(), Checks()
    options = EngineOptions((arguments.rules,), yardstick_ns=local_yardstick_ns())
    with tempfile.TemporaryDirectory() as folder:
        log, whole = arguments.log, list(Traffic([Source(arguments.log)]))
        part = whole[: round(len(whole) * arguments.scale)]
        mixed = write_trace(str(Path(folder, "mixed.jsonl")), list(mixed_traffic(part)))
        if arguments.scale < 1:
            log = write_trace(str(Path(folder, "log.jsonl")), part)
        for name, path in (("log", log), ("mixed", mixed)):
            for engine in arguments.engine or ("modsecurity", "native"):
                if arguments.only in (None, name):
                    print(f"{name}, {engine}")
                    compare(path, Entry(engine, options), arguments.share, arguments.seeds, checks)
    return bool(checks.missed)


if __name__ == "__main__":
    sys.exit(main())
