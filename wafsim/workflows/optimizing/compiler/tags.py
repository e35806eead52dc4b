"""Names rules by id where a `ctl` names them by tag.

Once such a `ctl` has run, every later rule searches its tags: for an exclusion, at every value.
"""

from dataclasses import replace
from itertools import islice

from wafsim.model.display import counted
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Action, Statement
from wafsim.workflows.optimizing.compiler.program import (
    Control,
    Program,
    Rewritten,
    has_own_actions,
    with_link,
)

# A longer list of ids takes as long to search as the tags do.
_MOST_IDS = 64
_BY_TAG = ("ruleRemoveByTag=", "ruleRemoveTargetByTag=")


def resolve_tags(program: Program) -> Rewritten | None:
    # libmodsecurity also looks at the tags of a chain's later links.
    if program.elusive or any(link.has("tag") for r in program.rules for link in r.links[1:]):
        return None
    changes: dict[int, list[Statement]] = {}
    resolved: dict[str, int] = {}
    for place in sorted({control.place for control in program.controls}):
        rule = written = program.rules[place].rule
        for number, link in enumerate(rule.links if has_own_actions(program.rules[place]) else ()):
            actions: list[Action] = []
            for action in link.actions:
                is_by_tag = action.name == "ctl" and (action.value or "").startswith(_BY_TAG)
                ids = _by_id(program, program.control(place, number, action)) if is_by_tag else None
                actions += [action] if ids is None else ids
                resolved[rule.id] = resolved.get(rule.id, 0) + (ids is not None)
            rule = with_link(rule, number, replace(link, actions=tuple(actions)))
        if rule != written:
            changes[program.indexes[place]] = [rule]
    if not changes:
        return None
    rules = tuple(rule for rule, count in resolved.items() if count)
    detail = (
        f"{counted(sum(resolved.values()), 'ctl action')} by tag, in {counted(len(rules), 'rule')}"
        ", made every later rule search its tags."
    )
    return Rewritten(program.edited(changes), rules, (detail,))


def _by_id(program: Program, control: Control) -> list[Action] | None:
    """None where ids cannot do the same."""
    # A tag that no rule has may be meant for rules that load from elsewhere.
    if not control.chosen or control.place in control.chosen:
        return None
    later = (program.rules[place] for place in sorted(control.chosen) if place > control.place)
    rules = list(islice((r for r in later if _may_read(r, control.target)), _MOST_IDS + 1))
    if not control.target and any(rule.is_odd_action or rule.is_odd_script for rule in rules):
        return None
    if len(rules) > _MOST_IDS or not all(rule.id for rule in rules):
        return None
    option, end = (
        control.option.replace("ByTag", "ById"),
        f";{control.target}" * bool(control.target),
    )
    return [Action("ctl", f"{option}={rule.id}{end}") for rule in rules]


def _may_read(rule: EffectiveRule, excluded: str) -> bool:
    """By the start of the variable's name, since `ARGS` can stand for `ARGS_GET` and the like."""
    family = excluded.upper().partition(":")[0].partition("_")[0]
    targets = (each for link in rule.links for each in link.targets)
    is_any = not excluded or "," in excluded
    return is_any or any(each.variable.startswith((family, "MATCHED_VAR")) for each in targets)
