"""What a machine holds before and after: `wafsim capacity`, with the measured savings."""

from contextlib import closing
from dataclasses import replace

from wafsim.analysis.capacity.costed import Costed
from wafsim.analysis.capacity.machine import MachineOptions
from wafsim.analysis.sampled import sample_warnings
from wafsim.engines.registry import engine_spec
from wafsim.hardware.simulation.limits import Limits, limits_of
from wafsim.replay.budget.sampler import Budget
from wafsim.runs.run import Run
from wafsim.workflows.budgeting import replay_on_budget
from wafsim.workflows.capacity.job import CapacityJob, set_up
from wafsim.workflows.capacity.stored_engine import stops_at_blocks
from wafsim.workflows.optimizing.bench import Bench
from wafsim.workflows.optimizing.report import Capacity, Total

_SECONDS = 3.0


def capacity_with(
    bench: Bench, machine: MachineOptions, same_verdict: Total | None, total: Total | None
) -> tuple[Capacity, list[str]]:
    """And warnings. The paired timings share a core, so the original is timed again, alone."""
    options = bench.original.options
    untimed = engine_spec(bench.baseline.facts.engine.name, replace(options, timed=False))
    timed = engine_spec(bench.timer.engine.name, replace(options, timed=True))
    asked = replace(bench.options, timed=True, jobs=1, scheduler=None)
    with closing(replay_on_budget(bench.traffic, (untimed, timed), asked, Budget(_SECONDS))) as run:
        if run.facts.partial:
            raise KeyboardInterrupt
        capacity, warnings = capacity_of(run, machine, same_verdict, total)
        # Those are about a budget that the user has not given.
        unasked = set(sample_warnings(run.facts))
    return capacity, [each for each in warnings if each not in unasked]


def capacity_of(
    run: Run, machine: MachineOptions, same_verdict: Total | None, total: Total | None
) -> tuple[Capacity, list[str]]:
    """`run` has the costs of the original."""
    job = CapacityJob(machine=machine)
    deployment, firewall, remarks = set_up(run, Costed.of(run, stops_at_blocks(run)), job)

    def limits(saved: Total | None) -> Limits:
        left = 1 - saved.saving.share if saved else 1
        requests = replace(firewall.requests, waf=firewall.requests.waf * left)
        return limits_of(deployment.system, deployment.workload(requests, False), job.load.seconds)

    after, target = limits(total), deployment.target
    capacity = Capacity(
        target.name,
        target.threads,
        deployment.server.name,
        round(limits(None).knee, 1),
        round(limits(same_verdict).knee, 1),
        round(after.knee, 1),
        after.bottleneck,
    )
    return capacity, remarks.warnings
