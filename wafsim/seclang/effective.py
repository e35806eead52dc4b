"""Rules as they take effect, after `SecDefaultAction`, `SecRuleRemove*` and `SecRuleUpdate*`."""

from dataclasses import dataclass, replace

from wafsim.model.errors import WafsimError
from wafsim.seclang.actions import parse_id_ranges
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.finder import RuleFinder
from wafsim.seclang.parser import located
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Action, Directive, Link, Marker, Rule, Target
from wafsim.seclang.targets import parse_targets
from wafsim.seclang.vocabulary import (
    BLOCKING_ACTIONS,
    DISRUPTIVE_ACTIONS,
    REMOVE_DIRECTIVES,
    RULE_CHANGES,
    UPDATE_TARGET_DIRECTIVES,
)

_PASS = Action("pass")
# What libmodsecurity settles as it reads a rule, and no update changes.
_FIXED = ("accuracy", "chain", "id", "maturity", "phase", "rev", "ver")


@dataclass(slots=True)
class EffectiveRule:
    """A rule with what the directives around it made of it.

    libmodsecurity keeps updates apart and gives them a meaning of their own, so for it they stand
    in `updated_actions` and `updated_targets`; Apache merges them into `links`. Added targets are
    in `links` either way.
    """

    rule: Rule
    dialect: Dialect
    phase: int
    links: list[Link]
    defaults: tuple[Action, ...] = ()
    updated_actions: tuple[Action, ...] = ()
    updated_targets: tuple[Target, ...] = ()
    removed: bool = False

    @property
    def id(self) -> str:
        return self.rule.id

    @property
    def message(self) -> str:
        return self.links[0].value("msg") or ""

    @property
    def tags(self) -> tuple[str, ...]:
        inherited = self.defaults if self.dialect.inherits_disruptive_action else ()
        actions = (*inherited, *self.links[0].actions)
        return tuple(action.value or "" for action in actions if action.name == "tag")

    @property
    def disruptive(self) -> Action:
        actions = self.links[0].actions
        own = _last_disruptive(_without_block(actions)) or _last_disruptive(actions)
        if self._late_updates():
            # Any such update takes the place of the rule's own action, even if it names none.
            own = _last_disruptive(self.updated_actions)
        if own is None and self.dialect.block_acts_in_place:
            own = _last_disruptive(tuple(a for link in self.links[1:] for a in link.actions))
        if own is None and not self.dialect.inherits_disruptive_action:
            return _PASS
        if own is None or own.name == "block":
            return _last_disruptive(self.defaults) or _PASS
        return own

    @property
    def blocks(self) -> bool:
        """In phase 5 the response has been sent."""
        return self.disruptive.name in BLOCKING_ACTIONS and self.phase < 5

    @property
    def logs(self) -> bool:
        head = self.links[0]
        switches = {"log": True, "nolog": False}
        actions = [*self.defaults, *head.actions]
        if self.dialect.audit_actions_steer_logging:
            switches |= {"auditlog": True, "noauditlog": False}
            actions = [a for n in reversed(range(len(self.links))) for a in self.actions_of(n)]
        logs = next((switches[a.name] for a in reversed(actions) if a.name in switches), True)
        if self.is_odd_script:
            return logs and self.blocks
        if self.is_odd_action:
            return head.has("block") or (logs and bool(self.message))
        return logs or (self.dialect.multimatch_logs_at_once and self._multimatches())

    @property
    def is_odd_script(self) -> bool:
        return self.rule.is_lone_script and not self.dialect.script_is_ordinary_rule

    @property
    def is_odd_action(self) -> bool:
        is_action = self.links[0].operator is None and self.links[0].script is None
        return is_action and not self.dialect.secaction_is_ordinary_rule

    def actions_of(self, index: int) -> tuple[Action, ...]:
        """The actions of one link, with those that it inherits, in the order that they run."""
        updates = self._late_updates() if index == 0 else ()
        return (*self.defaults, *updates, *self.links[index].actions)

    def acts_too_late(self, index: int, position: int) -> bool:
        """Whether this one of `actions_of(index)` runs only after the disruptive action has."""
        if index > 0 or not self.dialect.block_acts_in_place:
            return False
        earlier = self.actions_of(0)[len(self.defaults) : position]
        if updates := self._late_updates():
            return _last_disruptive(earlier[: len(updates)]) is not None
        is_alone = _last_disruptive(_without_block(self.links[0].actions)) is None
        return is_alone and _last_disruptive(earlier) is not None

    def transformations_of(self, index: int) -> list[str]:
        own = _after_last_none([*self.links[index].values("t")])
        inherited = [] if "none" in self.links[index].values("t") else _values(self.defaults, "t")
        added = _after_last_none(_values(self.updated_actions, "t")) if index == 0 else []
        return [*_after_last_none(inherited), *own, *added]

    def _late_updates(self) -> tuple[Action, ...]:
        return tuple(action for action in self.updated_actions if action.name != "t")

    def _multimatches(self) -> bool:
        return any(link.has("multiMatch") for link in self.links)


def _values(actions: tuple[Action, ...], name: str) -> list[str]:
    return [action.value or "" for action in actions if action.name == name]


def _after_last_none(names: list[str]) -> list[str]:
    return names[len(names) - names[::-1].index("none") :] if "none" in names else names


def _without_block(actions: tuple[Action, ...]) -> tuple[Action, ...]:
    return tuple(action for action in actions if action.name != "block")


def _last_disruptive(actions: tuple[Action, ...]) -> Action | None:
    return next((each for each in reversed(actions) if each.name in DISRUPTIVE_ACTIONS), None)


def effective_rules(ruleset: RuleSet) -> list[EffectiveRule | Marker]:
    dialect = ruleset.dialect
    defaults: dict[int, tuple[Action, ...]] = {}
    entries: list[EffectiveRule | Marker] = []
    rules: list[EffectiveRule] = []
    finder = RuleFinder(dialect)
    postponed: list[Directive] = []
    for statement in ruleset.statements:
        if isinstance(statement, Rule):
            latest = next(reversed(defaults), dialect.default_phase)
            inherited = dialect.default_phase if dialect.defaults_per_phase else latest
            phase = int(statement.links[0].value("phase") or inherited)
            links = list(statement.links)
            rules.append(EffectiveRule(statement, dialect, phase, links, defaults.get(latest, ())))
            entries.append(rules[-1])
            finder.add(rules[-1].id, rules[-1].tags, rules[-1].message)
        elif isinstance(statement, Marker):
            entries.append(statement)
        elif statement.name == "SecDefaultAction":
            _add_defaults(statement, defaults, dialect)
        elif statement.name in RULE_CHANGES and dialect.directives_apply_in_order:
            _change(statement, rules, finder, dialect)
        elif statement.name in RULE_CHANGES:
            postponed.append(statement)
    if dialect.defaults_per_phase:
        for rule in rules:
            rule.defaults = defaults.get(rule.phase, ())
    # The order in which libmodsecurity adds targets.
    postponed.sort(key=lambda each: (each.name.endswith("ById"), each.name.endswith("ByMsg")))
    for directive in postponed:
        _change(directive, rules, finder, dialect)
    return entries


def _add_defaults(
    directive: Directive, defaults: dict[int, tuple[Action, ...]], dialect: Dialect
) -> None:
    phase = int(next(iter(_values(directive.actions, "phase")), dialect.default_phase))
    actions = _without_block(directive.actions)
    if _last_disruptive(actions) is None:
        raise WafsimError("SecDefaultAction needs pass, deny or the like", directive.position)
    if phase in defaults:
        raise WafsimError(f"phase {phase} has a SecDefaultAction already", directive.position)
    defaults[phase] = tuple(action for action in actions if action.name != "phase")


def _change(
    directive: Directive, rules: list[EffectiveRule], finder: RuleFinder, dialect: Dialect
) -> None:
    name = directive.name
    for number in rules_chosen_by(directive, finder, dialect):
        rule = rules[number]
        if name in REMOVE_DIRECTIVES:
            rule.removed = True
        elif name in UPDATE_TARGET_DIRECTIVES:
            _update_targets(rule, directive)
        elif dialect.directives_apply_in_order:
            _merge_actions(rule, directive)
            finder.describe(number, rule.tags, rule.message)
        else:
            rule.updated_actions += tuple(a for a in directive.actions if a.name not in _FIXED)


def rules_chosen_by(directive: Directive, finder: RuleFinder, dialect: Dialect) -> set[int]:
    """Those that a removal or an update means, by their numbers in the finder."""
    with located(directive.position):
        selections = _selections(directive, dialect)
        return {number for each in selections for number in finder.find(directive.name, each)}


def _selections(directive: Directive, dialect: Dialect) -> tuple[str, ...]:
    name, first = directive.name, directive.arguments[0]
    if name == "SecRuleRemoveById":
        return (dialect.id_separator.join(directive.arguments),)
    if name in REMOVE_DIRECTIVES:
        return directive.arguments
    if not name.endswith("ById") or (directive.targets and dialect.loose_target_exclusions):
        return (first,)
    ids = parse_id_ranges(first, dialect)[0]
    # Of a range, libmodsecurity updates the first rule and Apache none.
    return () if len(ids) > 1 and dialect.directives_apply_in_order else (str(ids.start),)


def _merge_actions(rule: EffectiveRule, directive: Directive) -> None:
    offset = directive.arguments[0].partition(":")[2]
    index = int(offset) if offset.isdecimal() else 0
    if index < len(rule.links):
        replaced = DISRUPTIVE_ACTIONS if _last_disruptive(directive.actions) else ()
        kept = tuple(each for each in rule.links[index].actions if each.name not in replaced)
        rule.links[index] = replace(rule.links[index], actions=kept + directive.actions)


def _update_targets(rule: EffectiveRule, directive: Directive) -> None:
    head = rule.links[0]
    if head.operator is None:
        return
    targets, added = head.targets, directive.targets
    if not rule.dialect.directives_apply_in_order:
        rule.updated_targets += added
        added = tuple(target for target in added if not target.excludes)
    elif directive.arguments[1:]:
        replaced = {target.name.lower() for target in parse_targets(directive.arguments[1])}
        kept = tuple(target for target in targets if target.name.lower() not in replaced)
        targets, added = kept, added if kept != targets else ()
    else:
        added = tuple(target for target in added if target not in targets)
    rule.links[0] = replace(head, targets=targets + added)
