"""Works out the rules that do the same for every request: settings, their checks and skips."""

from dataclasses import replace

from wafsim.model.display import counted
from wafsim.seclang.syntax import Action, Statement
from wafsim.workflows.optimizing.compiler.dropping import idle_skips, without
from wafsim.workflows.optimizing.compiler.effects import only_does
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.compiler.leftovers import Leftovers
from wafsim.workflows.optimizing.compiler.program import (
    Program,
    Rewritten,
    read_by,
    with_link,
)


def fold_constants(program: Program) -> Rewritten | None:
    folded: list[str] = []
    misses = skips = settings = 0
    # A skip becomes idle only once the rules that it passes over are gone.
    while True:
        flow = Flow(program)
        never = Leftovers(program, flow).spare_among(flow.never_match - program.pinned)
        idle = set() if never else idle_skips(program, flow)
        if not (gone := sorted(never | idle)) or len(gone) == len(program.rules):
            break
        misses, skips = misses + len(never), skips + len(idle)
        folded += [program.rules[place].id for place in gone]
        program = without(program, gone)
    if runs := _runs_of_settings(program, flow):
        settings = sum(map(len, runs))
        folded += [program.rules[place].id for run in runs for place in run]
        program = _joined(program, runs)
    details = (
        f"Dropped {counted(misses, 'test')} of a setting that can never match." * bool(misses),
        f"Dropped {counted(skips, 'skip')} with nothing left to skip." * bool(skips),
        f"Joined {settings:,} rules that always set variables into {len(runs):,}." * bool(runs),
    )
    return Rewritten(program, tuple(folded), tuple(filter(None, details))) if folded else None


def _runs_of_settings(program: Program, flow: Flow) -> list[list[int]]:
    """Rules in a row, of which a request runs all or none."""
    leftovers = Leftovers(program, flow)
    landings = {end for place in flow.reached for end in program.landings(place)}
    runs: list[list[int]] = []
    for place in sorted(flow.always_match - program.pinned):
        rule = program.rules[place]
        reads_settings = all(each.variable == "TX" for each in read_by(rule, 0)[1])
        if not (only_does(rule, "setvar") and reads_settings):
            continue
        if (
            runs
            and program.following(runs[-1][-1]) == [place]
            and program.rules[place - 1].phase == rule.phase
            and program.removers[place - 1] == program.removers[place]
            and place not in landings
            and leftovers.are_unseen_after(place)
        ):
            runs[-1].append(place)
        else:
            runs.append([place])
    return [run for run in runs if len(run) > 1]


def _joined(program: Program, runs: list[list[int]]) -> Program:
    changes: dict[int, list[Statement]] = {}
    for first, *rest in runs:
        leader = program.rules[first].rule
        values = (each for place in rest for each in program.rules[place].links[0].values("setvar"))
        actions = (*leader.links[0].actions, *(Action("setvar", value) for value in values))
        head = replace(leader.links[0], actions=actions)
        changes[program.indexes[first]] = [with_link(leader, 0, head)]
    return without(program.edited(changes), (place for run in runs for place in run[1:]))
