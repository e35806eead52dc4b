"""Learns from a sample what would spoil a guard, and which parts requests lack.

It asks by *sensors*: rules that do nothing but log, in front of the user's.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from wafsim.engines.native.transformations import TRIGGERS
from wafsim.engines.registry import engine_spec
from wafsim.replay.driver import outcomes
from wafsim.seclang.free_ids import free_ids
from wafsim.seclang.syntax import Action, Link, Operator, Rule, Target
from wafsim.workflows.optimizing.bench import Bench
from wafsim.workflows.optimizing.compiler.empty_guards import Lacking, absence_of, parts_read_by
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.compiler.guards import FIRST_ID
from wafsim.workflows.optimizing.compiler.probes import any_of, can_be_probed, shortcut
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.compiler.rewrites import Habits

# What happens more often costs a guard's other members more than it gains.
_OFTEN = 0.04
_MOST_KINDS = 24


class _Sensors:
    def __init__(self, program: Program) -> None:
        self._ids = map(str, free_ids(program.statements, FIRST_ID))
        self.rules: dict[object, Rule] = {}

    def id_for(self, link: Link, phase: int, steps: Sequence[str] = ()) -> str:
        if (key := (link.targets, link.operator, phase, *steps)) not in self.rules:
            actions = (
                Action("id", next(self._ids)),
                Action("phase", str(phase)),
                *map(Action, ("pass", "log")),
                *(Action("t", step) for step in ("none", *steps)),
            )
            self.rules[key] = Rule((Link(link.targets, link.operator, actions),))
        return self.rules[key].id


def habits_of(bench: Bench) -> Habits:
    program = bench.original.program
    sensors = _Sensors(program)
    heads: dict[str, str] = {}
    steps: dict[tuple[str, str], str] = {}
    parts: dict[tuple[Target, int], str] = {}
    for rule in (program.rules[place] for place in sorted(Flow(program).reached)):
        if can_be_probed(rule):
            head, chain = rule.rule.links[0], rule.transformations_of(0)
            heads[rule.id] = sensors.id_for(head, rule.phase, chain)
            short = shortcut(chain)
            for step in short.left_out:
                link = replace(head, operator=Operator("rx", any_of(TRIGGERS[step])))
                steps[rule.id, step] = sensors.id_for(link, rule.phase, short.steps)
        for part in sorted(parts_read_by(rule) or (), key=str):
            parts[part, rule.phase] = sensors.id_for(absence_of(part), rule.phase)
    shares: defaultdict[str, float] = defaultdict(float)
    absent: defaultdict[Lacking, float] = defaultdict(float)
    for logged, share in _sensed(bench, list(sensors.rules.values())):
        for sensor in logged:
            shares[sensor] += share
        absent[frozenset(where for where, sensor in parts.items() if sensor in logged)] += share
    busy: defaultdict[str, set[str]] = defaultdict(set)
    for (rule_id, step), sensor in steps.items():
        busy[rule_id].update([step] * (shares[sensor] > _OFTEN))
    return Habits(
        frozenset(rule_id for rule_id, sensor in heads.items() if shares[sensor] > _OFTEN),
        busy,
        dict(sorted(absent.items(), key=lambda item: -item[1])[:_MOST_KINDS]),
    )


def _sensed(bench: Bench, sensors: Sequence[Rule]) -> Iterator[tuple[set[str], float]]:
    """The rules that each sampled request makes log, and its share of the traffic."""
    program, sample = bench.original.program, bench.samples[0]
    whole = sum(drawn.weight for drawn in sample)
    options = bench.written(Program((*sensors, *program.statements), program.base))
    spec = engine_spec("native", replace(options, timed=False))
    local = replace(bench.options, jobs=1, scheduler=None)
    with closing(outcomes((drawn.exchange for drawn in sample), spec, local)) as judged:
        for drawn, (_, outcome) in zip(sample, judged, strict=True):
            yield set(outcome.logged_rules), drawn.weight / whole
