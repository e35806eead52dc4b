"""Does the model predict the probe, on rules and traffic that it was not fitted on?

Usage: python benchmarks/cost_model.py RULES [TRAFFIC...]. Exits 1 if a target is missed.

Both sides run several times, in fresh processes and in turns. Other load only adds time, so in
each process a batch counts with its cheapest run. Shares are the mean of the processes, and totals
the least.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from statistics import correlation

from common import Checks, pin_to_one_core, workloads

from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.replay.supervisor import Supervisor

PROCESSES = 8
ROUNDS = 3
BATCHES = 3


def total_ns(totals: Totals) -> int:
    return by_rule(totals).total() + totals.outside_ns.total()


def mean_shares(processes: Sequence[Totals]) -> Counter[str]:
    shares = Counter[str]()
    for totals in processes:
        whole = total_ns(totals) * len(processes)
        shares.update({rule: ns / whole for rule, ns in by_rule(totals).items()})
    return shares


def by_rule(totals: Totals) -> Counter[str]:
    return Counter({rule: cost.total_ns for rule, cost in totals.rules.items()})


def spearman(first: Counter[str], second: Counter[str]) -> float:
    rules = sorted(first | second)
    ranks = [
        {rule: n for n, rule in enumerate(sorted(rules, key=each.__getitem__))}
        for each in (first, second)
    ]
    return correlation(*([each[rule] for rule in rules] for each in ranks))


def measure_once(rules: str, work: list[list[Exchange]]) -> list[Totals]:
    """The probe's totals and the model's."""
    specs = [engine_spec(name, EngineOptions((rules,))) for name in ("modsecurity", "native")]
    sides = [Totals(), Totals()]
    with ExitStack() as stack:
        workers = []
        for spec, basis in zip(specs, ("measured", "modeled"), strict=True):
            workers.append(stack.enter_context(closing(Supervisor(spec, True, 60))))
            if workers[-1].wait_until_open().engine.basis != basis:
                sys.exit("This needs the probe; see 'wafsim doctor'.")
        for batch in work:
            for side, worker in zip(sides, workers, strict=True):
                side.add(min((worker.run(batch).totals for _ in range(ROUNDS)), key=total_ns))
    return sides


def measure(rules: str, exchanges: list[Exchange]) -> list[tuple[Totals, ...]]:
    """The probe's totals in each process, and the model's."""
    work = [exchanges[start::BATCHES] for start in range(min(BATCHES, len(exchanges)))]
    return list(zip(*(measure_once(rules, work) for _ in range(PROCESSES)), strict=True))


def main(rules: str, *traffic: str) -> int:
    pin_to_one_core()
    checks = Checks()
    for name, exchanges in workloads(traffic).items():
        print(f"{name}: {len(exchanges)} requests")
        sides = measure(rules, exchanges)
        probed, modeled = map(mean_shares, sides)
        rho = spearman(probed, modeled)
        checks.report(f"Spearman correlation, {len(probed)} rules", f"{rho:.3f}", "0.9", rho >= 0.9)
        tops = [{rule for rule, _ in each.most_common(10)} for each in (probed, modeled)]
        shared = len(tops[0] & tops[1])
        checks.report("Top 10 shared", str(shared), "8", shared >= 8)
        halves = [mean_shares(sides[0][start::2]).most_common(10) for start in (0, 1)]
        ceiling = len(dict(halves[0]).keys() & dict(halves[1]).keys())
        checks.report("Top 10 that two halves of the probe's runs share", str(ceiling))
        real, predicted = (min(map(total_ns, side)) for side in sides)
        ratio = predicted / real
        checks.report("Total against the probe's", f"{ratio:.2f}", "±25%", abs(ratio - 1) <= 0.25)
    return int(checks.missed > 0)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
