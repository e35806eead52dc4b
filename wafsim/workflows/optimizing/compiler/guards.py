"""Adds rules that switch others off for a request in which those are sure to miss."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from wafsim.seclang.effective import EffectiveRule
from wafsim.seclang.free_ids import free_ids
from wafsim.seclang.syntax import NOWHERE, Action, Rule, Statement, Target
from wafsim.workflows.optimizing.compiler.effects import inherits_no_effect
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.compiler.leftovers import Leftovers
from wafsim.workflows.optimizing.compiler.program import Program

FIRST_ID = 80_000_000

# No rule can change these within a phase.
_STEADY = frozenset(
    (
        *("ARGS", "ARGS_GET", "ARGS_GET_NAMES", "ARGS_NAMES", "ARGS_POST", "ARGS_POST_NAMES"),
        *("FILES", "FILES_NAMES", "MULTIPART_PART_HEADERS", "QUERY_STRING", "REQUEST_BASENAME"),
        *("REQUEST_BODY", "REQUEST_COOKIES", "REQUEST_COOKIES_NAMES", "REQUEST_FILENAME"),
        *("REQUEST_HEADERS", "REQUEST_HEADERS_NAMES", "REQUEST_LINE", "REQUEST_METHOD"),
        *("REQUEST_PROTOCOL", "REQUEST_URI", "REQUEST_URI_RAW", "RESPONSE_BODY"),
        *("RESPONSE_HEADERS", "RESPONSE_HEADERS_NAMES", "XML"),
    )
)


def is_guard(rule: EffectiveRule) -> bool:
    return rule.rule.position == NOWHERE


def tested_by(rule: EffectiveRule) -> list[Target]:
    return [target for target in rule.links[0].targets if not target.excludes]


def can_be_guarded(rule: EffectiveRule) -> bool:
    """Its first link tests the traffic's own values, and has no effect unless it matches."""
    head = rule.links[0]
    return (
        head.operator is not None
        and not (rule.removed or head.has("xmlns") or head.inspects_files)
        and not (head.operator.negated and head.has("capture"))
        and bool(tested_by(rule))
        and all(_is_steady(target) for target in tested_by(rule))
    )


def _is_steady(target: Target) -> bool:
    is_tree = target.variable == "XML" and (target.key is None or ":" in target.key)
    has_macro = "%" in (target.key or "")
    return target.variable in _STEADY and not (target.counts or is_tree or has_macro)


@dataclass(frozen=True, slots=True)
class Site:
    """A guard goes before the rule at `place`, and can switch off the `members`."""

    place: int
    members: tuple[int, ...]


class Guarding:
    """Collects the guards of one rewrite. No rule may be a member of two."""

    def __init__(self, program: Program) -> None:
        self.program, self.flow = program, Flow(program)
        self._leftovers = Leftovers(program, self.flow)
        self._ids = free_ids(program.statements, FIRST_ID)
        self._added: dict[int, list[Rule]] = {}

    def site_for(self, misses: Collection[int], not_before: int = 0) -> Site | None:
        """The last place before them from which the guard's own matches reach no other rule."""
        program = self.program
        members = sorted(self._leftovers.spare_among(misses))
        start = max(program.start_of(program.rules[members[0]].phase), not_before) if members else 0
        for place in reversed(range(start, members[0] + 1 if members else 0)):
            is_open = place in self.flow.reached and place not in program.counted
            if is_open and self._leftovers.are_unseen_before(place):
                return (
                    Site(place, tuple(members))
                    if inherits_no_effect(program.rules[place])
                    else None
                )
        return None

    def opening(self, site: Site) -> tuple[Action, ...]:
        """The actions that each rule of a guard starts with."""
        phase = str(self.program.rules[site.place].phase)
        switches = map(Action, ("pass", "nolog", "noauditlog"))
        return Action("id", str(next(self._ids))), Action("phase", phase), *switches

    def removals(self, site: Site) -> Iterator[Action]:
        for place in site.members:
            yield Action("ctl", f"ruleRemoveById={self.program.rules[place].id}")

    def add(self, site: Site, rules: Sequence[Rule]) -> None:
        self._added.setdefault(self.program.indexes[site.place], []).extend(rules)

    def finished(self) -> Program | None:
        """None if there is no guard, or if something of the user's would reach into one."""
        changes: dict[int, list[Statement]] = {
            index: [*rules, self.program.statements[index]] for index, rules in self._added.items()
        }
        guarded = self.program.edited(changes)
        places = {guarded.places[rule.id] for rules in self._added.values() for rule in rules}
        is_chosen = any(control.chosen & places for control in guarded.controls)
        added = [guarded.rules[place] for place in places]
        is_updated = any(
            rule.removed or rule.updated_targets or rule.links != list(rule.rule.links)
            for rule in added
        )
        return guarded if places and not (is_chosen or is_updated) else None
