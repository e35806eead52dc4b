"""Learns from a sample which rules often match at their first link, and which parts are absent.

It asks by *sensors*: rules that do nothing but log, in front of the user's.
"""

from collections import defaultdict
from contextlib import closing
from dataclasses import replace

from wafsim.engines.registry import engine_spec
from wafsim.replay.driver import outcomes
from wafsim.seclang.free_ids import free_ids
from wafsim.seclang.syntax import Action, Link, Rule, Target
from wafsim.workflows.optimizing.bench import Bench
from wafsim.workflows.optimizing.compiler.empty_guards import Lacking, absence_of, parts_read_by
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.compiler.guards import FIRST_ID
from wafsim.workflows.optimizing.compiler.pattern_guards import can_be_probed
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.compiler.rewrites import Habits

# A rule that matches more often costs its guard's other members more than it gains.
_OFTEN = 0.03
_MOST_KINDS = 24


def habits_of(bench: Bench) -> Habits:
    program = bench.original.program
    ids = map(str, free_ids(program.statements, FIRST_ID))
    sensors: list[Rule] = []
    heads: dict[str, str] = {}
    parts: dict[tuple[Target, int], str] = {}

    def sensor(link: Link, phase: int, steps: list[str]) -> str:
        opening = (
            Action("id", next(ids)),
            Action("phase", str(phase)),
            Action("pass"),
            Action("log"),
        )
        actions = (*opening, *(Action("t", step) for step in ("none", *steps)))
        sensors.append(Rule((Link(link.targets, link.operator, actions),)))
        return sensors[-1].id

    for rule in (program.rules[place] for place in sorted(Flow(program).reached)):
        if can_be_probed(rule):
            heads[sensor(rule.rule.links[0], rule.phase, rule.transformations_of(0))] = rule.id
        for part in sorted(parts_read_by(rule) or (), key=str):
            if (part, rule.phase) not in parts:
                parts[part, rule.phase] = sensor(absence_of(part, program.dialect), rule.phase, [])
    sample = bench.samples[0] if bench.samples and sensors else []
    whole = sum(drawn.weight for drawn in sample)
    options = bench.written(Program((*sensors, *program.statements), program.base))
    spec = engine_spec("native", replace(options, timed=False))
    matched: defaultdict[str, float] = defaultdict(float)
    absent: defaultdict[Lacking, float] = defaultdict(float)
    local = replace(bench.options, jobs=1, scheduler=None)
    with closing(outcomes((drawn.exchange for drawn in sample), spec, local)) as judged:
        for drawn, (_, outcome) in zip(sample, judged, strict=True):
            logged = set(outcome.logged_rules)
            for rule_id in logged & heads.keys():
                matched[heads[rule_id]] += drawn.weight / whole
            lacking = frozenset(where for where, rule_id in parts.items() if rule_id in logged)
            absent[lacking] += drawn.weight / whole
    kinds = sorted(absent.items(), key=lambda item: -item[1])[:_MOST_KINDS]
    return Habits(frozenset(r for r, share in matched.items() if share > _OFTEN), dict(kinds))
