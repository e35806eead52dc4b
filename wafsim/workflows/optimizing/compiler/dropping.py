"""Takes rules out of a program, with the directives and markers that only they needed."""

from collections.abc import Iterable

from wafsim.model.display import counted
from wafsim.seclang.effective import rules_chosen_by
from wafsim.seclang.syntax import Directive, Marker, Statement
from wafsim.seclang.vocabulary import RULE_CHANGES
from wafsim.workflows.optimizing.compiler.effects import only_does
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.compiler.leftovers import Leftovers
from wafsim.workflows.optimizing.compiler.program import Program, Rewritten, has_own_actions


def drop_unreachable(program: Program) -> Rewritten | None:
    places = sorted(set(range(len(program.rules))) - Flow(program).reached - program.pinned)
    if not places or len(places) == len(program.rules):
        return None
    removed = sum(program.rules[place].removed for place in places)
    details = []
    if skipped := len(places) - removed:
        details.append(f"Every request skips {counted(skipped, 'rule')}, as the settings stand.")
    if removed:
        details.append(f"SecRuleRemove directives switch off {counted(removed, 'rule')}.")
    ids = [program.rules[place].id for place in places]
    program = without(program, places)
    if 0 < len(idle := idle_skips(program, Flow(program))) < len(program.rules):
        details.append(f"That leaves {counted(len(idle), 'skip')} with nothing to skip.")
        ids += [program.rules[place].id for place in sorted(idle)]
        program = without(program, idle)
    return Rewritten(program, tuple(ids), tuple(details))


def idle_skips(program: Program, flow: Flow) -> set[int]:
    leftovers = Leftovers(program, flow)
    return {
        place
        for place in flow.always_match - program.pinned
        if only_does(program.rules[place], "skipAfter")
        and program.landings(place) == program.following(place)
        and leftovers.are_unseen_after(place)
    }


def without(program: Program, places: Iterable[int]) -> Program:
    """libmodsecurity searches all updates and removals for each rule that it runs."""
    gone = set(places)
    changes: dict[int, tuple[Statement, ...]] = {program.indexes[place]: () for place in gone}
    # An update can change a tag or a message between two directives.
    has_updates = not all(map(has_own_actions, program.rules))
    for index, statement in enumerate(program.statements):
        if isinstance(statement, Directive) and statement.name in RULE_CHANGES:
            chosen = rules_chosen_by(statement, program.finder, program.dialect)
            is_sure = statement.name.endswith("ById") or not (program.elusive or has_updates)
            if chosen and chosen <= gone and is_sure:
                changes[index] = ()
    rest = program.edited(changes)
    if any("%" in name for name in rest.skip_targets):
        return rest
    unused = program.skip_targets - rest.skip_targets
    markers = enumerate(rest.statements)
    return rest.edited({n: () for n, m in markers if isinstance(m, Marker) and m.name in unused})
