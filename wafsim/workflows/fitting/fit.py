"""Fits the unit costs on generated rules, and judges them on the starter rules."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from wafsim.engines.modsecurity.engine import ModSecuritySpec
from wafsim.engines.native.cost_model.recipes import KNOWN_COSTS, price
from wafsim.engines.native.cost_model.regex_time import yardstick_ns
from wafsim.engines.native.cost_model.unit_costs import UnitCosts
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.replay.driver import ProgressListener
from wafsim.replay.supervisor import Supervisor
from wafsim.runs.facts import Host
from wafsim.runs.outputs import check_outputs, staged_output
from wafsim.workflows.bundled import STARTER_RULES
from wafsim.workflows.fitting.cells import Cell, counted_cells, timed_cells
from wafsim.workflows.fitting.exercise_rules import exercise_rules
from wafsim.workflows.fitting.exercise_traffic import exercise_traffic
from wafsim.workflows.fitting.regression import Observation, fit_costs

_RULE_SETS = 6
_BEST_ROUNDS = 3
_YARDSTICK_ROUNDS = 10
_TIMEOUT_SECONDS = 60
# A small step of a rule need only be right compared with this share of the whole rule, and a small
# rule compared with this share of the average one.
_SLACK = 0.25


@dataclass(slots=True)
class _Subject:
    """A rule set in its worker. For each group of requests, `rounds` has its fastest timings."""

    spec: ModSecuritySpec
    worker: Supervisor
    groups: Sequence[Sequence[Exchange]]
    rounds: dict[int, list[dict[Cell, int]]] = field(default_factory=dict)

    def time_once(self) -> None:
        for number, group in enumerate(self.groups):
            # The first pass only fills the caches, which other workers have used meanwhile.
            self.worker.run(group[:1])
            result = self.worker.run(group)
            if failure := next((each.failure for each in result.outcomes if each.failure), None):
                raise WafsimError(f"the library failed on a generated request: {failure}")
            kept = [*self.rounds.get(number, ()), timed_cells(result.totals)]
            self.rounds[number] = sorted(kept, key=lambda each: sum(each.values()))[:_BEST_ROUNDS]

    def observations(self, reference_ns: int) -> Iterator[tuple[Cell, Observation]]:
        for number, cells in enumerate(counted_cells(self.spec.ruleset, self.groups, reference_ns)):
            rounds = self.rounds[number]
            times = {cell: median(each.get(cell, 0) for each in rounds) for cell in cells}
            of_rule = Counter[str]()
            for (rule, _), ns in times.items():
                of_rule[rule] += int(ns)
            slack = of_rule.total() / len(of_rule) * _SLACK
            for cell, amounts in cells.items():
                # The library can take another path, such as 3.0.15 does after a chain.
                if times[cell]:
                    yield cell, Observation(amounts, times[cell], slack + _SLACK * of_rule[cell[0]])


def fit_model(
    out: Path, library: str | None, rounds: int, on_progress: ProgressListener | None = None
) -> UnitCosts:
    """Other work on the machine only adds time, so each request counts with its best rounds."""
    check_outputs([out], [Path(library)] if library else [])
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="wafsim-"))
        files = [Path(folder, f"{seed}.conf") for seed in range(_RULE_SETS)]
        for seed, file in enumerate(files):
            file.write_text(exercise_rules(seed))
        subjects = []
        for seed, file in enumerate([*files, STARTER_RULES]):
            options = EngineOptions((str(file),), library=library, basis="measured")
            spec = ModSecuritySpec.from_options(options)
            worker = stack.enter_context(closing(Supervisor(spec, True, _TIMEOUT_SECONDS)))
            loaded = worker.wait_until_open()
            if not loaded.engine.times_rules:
                raise WafsimError(f"fitting needs the probe. {loaded.notes[-1]}")
            subjects.append(_Subject(spec, worker, exercise_traffic(seed)))
        yardsticks = []
        for done in range(rounds):
            for subject in subjects:
                yardsticks.append(yardstick_ns(_YARDSTICK_ROUNDS))
                subject.time_once()
            if on_progress:
                on_progress(done + 1, (done + 1) / rounds)
    # As undisturbed as the requests' best rounds were.
    reference_ns = sorted(yardsticks)[len(yardsticks) * min(_BEST_ROUNDS, rounds) // (2 * rounds)]
    *generated, starter = (list(each.observations(reference_ns)) for each in subjects)
    ns = fit_costs([observation for each in generated for _, observation in each], KNOWN_COSTS)
    costs = UnitCosts(
        loaded.engine.version,
        Host.current().processor,
        reference_ns,
        round(_error_by_rule(ns | KNOWN_COSTS, starter), 3),
        {unit: float(f"{cost:.4g}") for unit, cost in sorted(ns.items())},
    )
    with staged_output(out) as staged:
        staged.write_text(costs.to_json())
    return costs


def _error_by_rule(
    ns: Mapping[str, float], observations: Sequence[tuple[Cell, Observation]]
) -> float:
    """The spread of predicted against measured shares, as a standard deviation of logarithms."""
    measured: dict[str, float] = {}
    predicted: dict[str, float] = {}
    for (rule, _), each in observations:
        measured[rule] = measured.get(rule, 0) + each.ns
        predicted[rule] = predicted.get(rule, 0) + price(ns, each.amounts)
    bias = sum(predicted.values()) / sum(measured.values())
    errors = [math.log(predicted[rule] / measured[rule] / bias) for rule in measured if rule]
    return math.sqrt(sum(error**2 for error in errors) / len(errors))
