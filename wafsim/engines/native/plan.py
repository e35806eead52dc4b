"""Compiles a rule set to a plan: everything that can be settled before the first request."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from wafsim.engines.native.actions import compile_action, severity_number
from wafsim.engines.native.controls import Controls
from wafsim.engines.native.fields import Fields
from wafsim.engines.native.operators import compile_operator
from wafsim.engines.native.operators.base import FOUND, Test, UnavailableError
from wafsim.engines.native.scripting import ScriptBinder, ScriptCall
from wafsim.engines.native.targets import TargetList
from wafsim.engines.native.transaction import Effect
from wafsim.engines.native.transformations import Transformation, transformations_of
from wafsim.engines.seclang_rules import describe
from wafsim.model.rules import RuleInfo
from wafsim.seclang.actions import engine_mode, parse_assignment
from wafsim.seclang.effective import EffectiveRule, effective_rules
from wafsim.seclang.parser import located
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Action, Link, Marker, Operator, Target, to_bytes
from wafsim.seclang.vocabulary import BLOCKING_ACTIONS

PHASES = (1, 2, 3, 4, 5)


@dataclass(slots=True, eq=False)
class PlannedLink:
    """`on_each_match` runs for every value that matches; `on_full_match` once the chain has.

    With `reads_own_effects`, a match on one target can change what a later target holds. A
    `script` decides in place of targets and a test.
    """

    targets: TargetList
    exclusion_index: int | None
    steps: list[tuple[str, Transformation]]
    test: Test | None
    negated: bool
    captures: bool
    multi_match: bool
    on_each_match: list[Effect]
    on_full_match: list[Effect]
    reads_own_effects: bool = False
    script: ScriptCall | None = None


@dataclass(slots=True, eq=False)
class PlannedRule:
    """A rule without links never runs, but still counts for `skip`."""

    index: int
    info: RuleInfo
    links: list[PlannedLink] = field(default_factory=list)
    fields: Fields | None = None
    allows_through_phase: int = -1
    skip_count: int = 0
    skip_marker: str | None = None
    ends_logging: bool = False
    is_odd_script: bool = False
    after_verdict: list[Effect] = field(default_factory=list)


@dataclass(slots=True)
class Phase:
    """`landings` gives, for each marker, the positions in `rules` at which a skip to it ends."""

    number: int
    rules: list[PlannedRule] = field(default_factory=list)
    landings: dict[str, list[int]] = field(default_factory=dict)


@dataclass(slots=True)
class Plan:
    ruleset: RuleSet
    rules: list[PlannedRule]
    phases: dict[int, Phase]
    effective: list[EffectiveRule]


def compile_plan(ruleset: RuleSet, bind_script: ScriptBinder | None = None) -> Plan:
    """Rules that were loaded with their scripts need `bind_script`."""
    entries = effective_rules(ruleset)
    live = [entry for entry in entries if isinstance(entry, EffectiveRule) and not entry.removed]
    compiler = _Compiler(ruleset, live, bind_script)
    # Phase 0 is there only if a rule asks for it.
    numbers = sorted({*PHASES, *(each.phase for each in entries if not isinstance(each, Marker))})
    plan = Plan(ruleset, [], {number: Phase(number) for number in numbers}, live)
    for entry in entries:
        if isinstance(entry, Marker):
            for phase in plan.phases.values():
                phase.landings.setdefault(entry.name, []).append(len(phase.rules))
            continue
        rules = plan.phases[entry.phase].rules
        if not entry.removed:
            plan.rules.append(compiler.rule(entry, len(plan.rules)))
            rules.append(plan.rules[-1])
        elif not ruleset.dialect.directives_apply_in_order:
            rules.append(PlannedRule(-1, RuleInfo(entry.id)))
        if ruleset.dialect.skips_after_rule_ids:
            plan.phases[entry.phase].landings.setdefault(entry.id, []).append(len(rules))
    return plan


class _Compiler:
    def __init__(
        self, ruleset: RuleSet, rules: Sequence[EffectiveRule], bind_script: ScriptBinder | None
    ) -> None:
        self._ruleset = ruleset
        self._dialect = ruleset.dialect
        self._controls = Controls(rules, ruleset.dialect)
        self._transformations = transformations_of(ruleset)
        self._bind_script = bind_script
        # Neither holds anything of a rule, and rules repeat both.
        self._target_list = cache(self._new_target_list)
        self._effect = cache(self._new_effect)

    def rule(self, rule: EffectiveRule, index: int) -> PlannedRule:
        planned = PlannedRule(index, describe(rule))
        if planned.info.not_evaluated:
            return planned
        links = 1 if rule.is_odd_action else len(rule.links)
        try:
            planned.links = [self._link(rule, n, planned) for n in range(links)]
        except UnavailableError as error:
            planned.info = replace(planned.info, not_evaluated=str(error))
            return self._idling(rule, planned)
        planned.is_odd_script = rule.is_odd_script
        planned.fields = self._rule_fields(rule)
        planned.ends_logging = rule.phase == 5 and rule.disruptive.name in BLOCKING_ACTIONS
        if rule.disruptive.name in ("allow", "proxy"):
            scopes = {"phase": rule.phase, "request": max(rule.phase, 2)}
            planned.allows_through_phase = scopes.get(
                rule.disruptive.value or "", max(rule.phase, 4)
            )
        for action in (
            each for n in reversed(range(len(rule.links))) for each in rule.actions_of(n)
        ):
            if action.name == "skip":
                planned.skip_count = int(action.value or 0)
            elif action.name == "skipAfter":
                planned.skip_marker = action.value
        return planned

    def _idling(self, rule: EffectiveRule, planned: PlannedRule) -> PlannedRule:
        """A rule that only lacks libinjection runs without matching, so that it has a cost."""
        head = rule.links[0]
        if head.operator and head.operator.name in ("detectSQLi", "detectXSS"):
            idle = replace(rule, links=[replace(head, operator=Operator("noMatch"))])
            planned.links = [self._link(idle, 0, planned)]
        return planned

    def _link(self, rule: EffectiveRule, number: int, owner: PlannedRule) -> PlannedLink:
        link, dialect = rule.links[number], self._dialect
        namespaces = dict(value.partition("=")[::2] for value in link.values("xmlns"))
        if not dialect.apache_quoting:
            namespaces = {prefix: address.strip("'") for prefix, address in namespaces.items()}
        with located(link.position):
            updated = rule.updated_targets if number == 0 else ()
            planned = PlannedLink(
                targets=self._target_list(link.targets, updated, tuple(namespaces.items())),
                exclusion_index=owner.index if number == 0 else None,
                steps=[
                    (name, self._transformations[name]) for name in rule.transformations_of(number)
                ],
                test=self._test(link, owner),
                negated=bool(link.operator and link.operator.negated),
                captures=link.has("capture"),
                multi_match=link.has("multiMatch"),
                on_each_match=[],
                on_full_match=[],
            )
            if link.script is not None:
                planned.script = self._script(link.script, owner, "SecRuleScript")
            elif (
                planned.multi_match
                and not planned.steps
                and dialect.multimatch_needs_transformation
            ):
                planned.test, planned.negated = lambda *_: None, False
            self._add_effects(rule, number, planned, owner)
        planned.reads_own_effects = dialect.reads_targets_in_turn and _reads_own_effects(link)
        return planned

    def _new_target_list(
        self,
        targets: tuple[Target, ...],
        updates: tuple[Target, ...],
        namespaces: tuple[tuple[str, str], ...],
    ) -> TargetList:
        return TargetList(targets, updates, self._dialect, dict(namespaces))

    def _new_effect(self, action: Action, in_secrule: bool) -> Effect | None:
        return compile_action(action, self._dialect, self._controls, in_secrule)

    def _test(self, link: Link, owner: PlannedRule) -> Test | None:
        if link.operator and link.inspects_files:
            call = self._script(link.operator.argument, owner, "@inspectFile")
            return lambda value, transaction: FOUND if call(transaction, value) else None
        return compile_operator(link.operator, self._ruleset) if link.operator else None

    def _script(self, name: str, owner: PlannedRule, entry: str) -> ScriptCall:
        assert self._bind_script is not None
        return self._bind_script(name, owner.info.id, entry)

    def _add_effects(
        self, rule: EffectiveRule, number: int, planned: PlannedLink, owner: PlannedRule
    ) -> None:
        link, dialect, actions = rule.links[number], self._dialect, rule.actions_of(number)
        for at, action in enumerate(actions):
            is_own = at >= len(actions) - len(link.actions)
            effect = self._effect(action, link.operator is not None)
            if action.name == "exec":
                effect = self._script(action.value or "", owner, "exec")
            is_severity = action.name == "severity"
            if not effect or (is_severity and is_own and action.value != link.value("severity")):
                continue
            if (is_own and action.name == "setvar") or (
                dialect.acts_on_each_match and not is_severity
            ):
                planned.on_each_match.append(effect)
            elif engine_mode(action) and rule.acts_too_late(number, at):
                owner.after_verdict.append(effect)
            else:
                planned.on_full_match.append(effect)

    def _rule_fields(self, rule: EffectiveRule) -> Fields:
        fields = Fields("RULE", hashed=False)
        for name in ("id", "rev", "severity", "logdata", "msg"):
            if (value := rule.links[0].value(name)) is not None:
                text = str(severity_number(value)) if name == "severity" else value
                fields.add(name.encode(), to_bytes(text))
        return fields


def _reads_own_effects(link: Link) -> bool:
    written = {parse_assignment(value).collection for value in link.values("setvar")}
    if link.has("capture"):
        written.add("TX")
    later = [target.variable for target in link.targets if not target.excludes][1:]
    return any(name in written or name.startswith("MATCHED_VAR") for name in later)
