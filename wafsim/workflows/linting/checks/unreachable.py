"""Rules that no request reaches, because a rule that always matches ends or jumps before them.

Every other rule is taken to go both ways, so what a setting switches off is never reported.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from wafsim.seclang.actions import engine_mode
from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.syntax import Link, Marker
from wafsim.workflows.linting.checks.markers import lost_skips
from wafsim.workflows.linting.exclusions import Selections, exclusions_of
from wafsim.workflows.linting.findings import Finding, Severity
from wafsim.workflows.linting.source import Source
from wafsim.workflows.stored.definitions import actions_of

_Place = TypeVar("_Place", str, int)

_LOGGING = 5
_ALWAYS_SET = frozenset(
    ("REMOTE_ADDR", "REQUEST_FILENAME", "REQUEST_LINE", "REQUEST_METHOD", "REQUEST_URI")
) | {"REQUEST_PROTOCOL", "REQUEST_URI_RAW", "SERVER_ADDR", "SERVER_PORT", "UNIQUE_ID"}
_MATCH_ANYTHING = ("^", ".*", "^.*", "^.*$", ".?")


@dataclass(frozen=True, slots=True)
class _Stop:
    rule: EffectiveRule
    action: str
    needs_engine_on: bool = False


def unreachable_rules(source: Source) -> Iterator[Finding]:
    flow = _Flow(source)
    for rule, stop in flow.unreached():
        is_unsure = stop.needs_engine_on and source.setting("SecRuleEngine") is None
        message = (
            f"No request reaches this rule{' once SecRuleEngine is On' * is_unsure}: before it, "
            f"rule {stop.rule.id} ({stop.rule.rule.position}) always matches and has {stop.action}."
        )
        severity: Severity = "warning" if is_unsure else "error"
        yield Finding.at(rule.rule.position, rule.id, "unreachable-rule", message, severity)


class _Flow:
    """Walks the phases in turn, and keeps all the places at which some request goes on."""

    def __init__(self, source: Source) -> None:
        self._entries, self._dialect = source.entries, source.dialect
        self._modes = source.overrides("SecRuleEngine")
        is_on = source.ruleset.settings.rule_engine == "On" or not source.setting("SecRuleEngine")
        self._enforces = is_on and "detectiononly" not in self._modes
        # libmodsecurity runs the rest of such a phase, but enforces nothing there.
        self._unenforced: set[int] = set()
        # A skip without its marker is reported once, and not for each rule that it passes.
        self._unsure = {id(rule) for rule, _ in lost_skips(source)} | _excludable(source)
        self._phases = {0, _LOGGING}
        self._markers: set[str] = set()
        self._landings: set[int] = set()
        # What keeps requests from going straight on, if anything does.
        self._stop: _Stop | None = None
        self._engine_off: _Stop | None = None

    def unreached(self) -> Iterator[tuple[EffectiveRule, _Stop]]:
        for phase in range(_LOGGING + 1):
            if phase in self._phases:
                self._stop = self._engine_off if phase < _LOGGING else None
            yield from self._walk(phase)
            if self._stop is None or self._markers or self._landings:
                self._phases.add(phase + 1)
            if not self._dialect.skips_cross_phases:
                self._markers.clear()
                self._landings.clear()
            elif self._landings:
                # Where the rest of that count ends depends on which phases run.
                return

    def _walk(self, phase: int) -> Iterator[tuple[EffectiveRule, _Stop]]:
        number = 0
        for entry in self._entries:
            if isinstance(entry, Marker):
                self._land(self._markers, entry.name)
            elif entry.phase == phase:
                if not (entry.removed and self._dialect.directives_apply_in_order):
                    number += 1
                    self._land(self._landings, number)
                if not entry.removed and self._stop:
                    yield entry, self._stop
                elif not entry.removed:
                    self._run(entry, number)
                if self._dialect.skips_after_rule_ids:
                    self._land(self._markers, entry.id)

    def _land(self, pending: set[_Place], place: _Place) -> None:
        if place in pending:
            pending.remove(place)
            self._stop = None

    def _run(self, rule: EffectiveRule, number: int) -> None:
        is_certain = id(rule) not in self._unsure and _always_matches(rule)
        switches_off = self._modes == {"off"} and "Off" in map(engine_mode, actions_of(rule))
        off = _Stop(rule, "ctl:ruleEngine=Off") if switches_off and is_certain else None
        is_bypassed = any(rule.phase < each < _LOGGING for each in self._phases)
        if not (is_bypassed or self._markers or self._landings):
            self._engine_off = self._engine_off or off
        jump, end = self._jump(rule, number), self._end(rule)
        if is_certain:
            self._stop = jump or end or (off if self._dialect.engine_off_ends_phase else None)

    def _jump(self, rule: EffectiveRule, number: int) -> _Stop | None:
        jump = None
        for action in actions_of(rule):
            if action.name == "skipAfter":
                self._markers.add(action.value or "")
            elif action.name == "skip":
                self._landings.add(number + int(action.value or 0) + 1)
            else:
                continue
            jump = _Stop(rule, f"{action.name}:{action.value}")
        return jump

    def _end(self, rule: EffectiveRule) -> _Stop | None:
        name, scope = rule.disruptive.name, rule.disruptive.value
        if name == "allow" and scope:
            self._phases.add(rule.phase + 1 if scope == "phase" else max(rule.phase, 2) + 1)
            name = f"{name}:{scope}"
        ends = rule.phase < _LOGGING and (rule.blocks or name.startswith("allow"))
        if "Off" in map(engine_mode, actions_of(rule)) and not self._dialect.engine_off_ends_phase:
            self._unenforced.add(rule.phase)
        is_enforced = self._enforces and rule.phase not in self._unenforced
        return _Stop(rule, name, needs_engine_on=True) if ends and is_enforced else None


def _excludable(source: Source) -> set[int]:
    """The identities of the rules that some requests have removed or changed."""
    selections = Selections(source.rules, source.dialect)
    selectors = {
        (exclusion.by, selector)
        for exclusion in exclusions_of(source)
        if exclusion.directive is None or exclusion.place is None
        for selector in exclusion.selectors()
    }
    return {id(source.rules[n]) for each in selectors for n in selections.named(*each)}


def _always_matches(rule: EffectiveRule) -> bool:
    is_broken = rule.links[-1].has("chain") or (rule.is_odd_action and len(rule.links) > 1)
    has_two_jumps = sum(action.name.startswith("skip") for action in actions_of(rule)) > 1
    if is_broken or has_two_jumps or rule.updated_targets or rule.phase == 0:
        return False
    return all(map(_link_always_matches, rule.links))


def _link_always_matches(link: Link) -> bool:
    operator = link.operator
    if operator is None:
        return link.script is None
    takes_all = operator.name == "unconditionalMatch" or (
        operator.name == "rx" and operator.argument in _MATCH_ANYTHING
    )
    has_value = any(each.counts or each.variable in _ALWAYS_SET for each in link.targets)
    is_plain = not (link.has("multiMatch") or any(each.excludes for each in link.targets))
    return takes_all and has_value and is_plain and not operator.negated
