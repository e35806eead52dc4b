"""Tells rules that do one thing, and leave no trace of it in the log."""

from wafsim.seclang.effective import EffectiveRule
from wafsim.workflows.optimizing.compiler.program import has_own_actions

_WITHOUT_EFFECT = frozenset(
    (
        *("accuracy", "id", "logdata", "maturity", "msg", "noauditlog", "nolog", "pass", "phase"),
        *("rev", "t", "tag", "ver"),
    )
)
_HARMLESS_DEFAULTS = _WITHOUT_EFFECT | {"auditlog", "deny", "drop", "log", "redirect", "status"}


def inherits_no_effect(rule: EffectiveRule) -> bool:
    return all(action.name in _HARMLESS_DEFAULTS for action in rule.defaults)


def only_does(rule: EffectiveRule, action: str) -> bool:
    names = {each.name for each in rule.links[0].actions}
    return (
        len(rule.links) == 1
        and names - _WITHOUT_EFFECT == {action}
        and has_own_actions(rule)
        and inherits_no_effect(rule)
        and rule.disruptive.name == "pass"
        and not rule.logs
    )
