"""Follows all requests through a program at once, to find what holds for every one of them.

A `ctl` that removes CRS's paranoia skips also removes the rules behind them. To see that, requests
are kept apart by the rules that they have lost: each such kind is a *world*.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from wafsim.workflows.optimizing.compiler.constants import ANY_KEY, Constants, Known, merged
from wafsim.workflows.optimizing.compiler.program import LOGGING, Program, actions_of, runs_script

# Beyond this, they are taken as one, of which less is known.
_MOST_WORLDS = 64
_NONE: frozenset[int] = frozenset()


class _World(NamedTuple):
    """`lost` rules are surely removed, up to the place `last_lost`, and `doubted` ones may be."""

    known: Known
    lost: frozenset[int] = _NONE
    last_lost: int = -1
    doubted: frozenset[int] = _NONE

    def joined(self, other: "_World") -> "_World":
        doubted = self.doubted
        if self.lost is not other.lost or self.doubted is not other.doubted:
            doubted = doubted | other.doubted | (self.lost ^ other.lost)
        lost = self.lost if self.lost is other.lost else self.lost & other.lost
        last = min(self.last_lost, other.last_lost)
        return _World(merged(self.known, other.known), lost, last, doubted)


class Flow:
    """`reached` rules can run. Of those, some `never_match` at their first link, and some
    `always_match` as a whole.
    """

    def __init__(self, program: Program) -> None:
        self._program, self.constants = program, Constants(program)
        self._arrivals: defaultdict[int, dict[frozenset[int], _World]] = defaultdict(dict)
        self._outcomes: defaultdict[int, set[bool | None]] = defaultdict(set)
        self._losses = self._telling_losses()
        start = _World({}, doubted=program.elusive)
        self._arrive([0] if program.start_of(2) else program.later_starts(1), start)
        if program.dialect.apache_request:
            # Apache logs a request that it has refused before the first phase.
            self._arrive([program.start_of(LOGGING)], start)
        for place in range(len(program.rules)):
            for world in self._worlds_at(place):
                self._pass(place, world)
        self.reached = frozenset(self._outcomes)
        self.never_match, self.always_match = (
            frozenset(place for place, seen in self._outcomes.items() if seen == {outcome})
            for outcome in (False, True)
        )

    def _telling_losses(self) -> dict[tuple[int, int], frozenset[int]]:
        """By place and link. To lose any other rule is no more than to miss it."""
        losses: defaultdict[tuple[int, int], frozenset[int]] = defaultdict(frozenset)
        for control in self._program.controls:
            if not control.target:
                later = {place for place in control.chosen if place > control.place}
                losses[control.place, control.link] |= later
        steering = set(filter(self.constants.can_be_constant, range(len(self._program.rules))))
        return {where: lost for where, lost in losses.items() if lost & steering}

    def _arrive(self, places: Iterable[int], world: _World) -> None:
        for place in places:
            arriving = world if place <= world.last_lost else world._replace(lost=_NONE)
            worlds = self._arrivals[place]
            known = worlds.get(arriving.lost)
            worlds[arriving.lost] = known.joined(arriving) if known else arriving

    def _worlds_at(self, place: int) -> list[_World]:
        worlds = list(self._arrivals.pop(place, {}).values())
        while len(worlds) > _MOST_WORLDS:
            # The most alike, so that the loss of a whole rule set stays apart.
            worlds.sort(key=lambda world: len(world.lost))
            worlds[:2] = [worlds[0].joined(worlds[1])]
        return worlds

    def _pass(self, place: int, world: _World) -> None:
        program, rule = self._program, self._program.rules[place]
        if rule.removed or place in world.lost:
            self._arrive(program.following(place), world)
            return
        known, outcomes = world.known, []
        for number in range(len(rule.links)):
            # The dialects differ in whether a link sees what those before it have set.
            outcomes.append(self.constants.outcome(place, number, merged(known, world.known)))
            if outcomes[-1] is False:
                break
            is_sure = outcomes == [True] and len(rule.links) == 1 and place not in world.doubted
            known = self.constants.after(place, number, known, is_sure)
        if outcomes[0] is not False and runs_script(rule):
            known = {ANY_KEY: None}
        self._outcomes[place].add(False if outcomes[0] is False else all(outcomes) or None)
        # libmodsecurity never tries what is chained to a SecAction.
        may_match = False not in outcomes or rule.is_odd_action
        names = {action.name for action in actions_of(rule)}
        surely_skips = all(outcomes) and place not in world.doubted and "skipAfter" in names
        onward = [] if surely_skips and len(rule.links) == 1 else program.following(place)
        if may_match:
            onward = [*onward, *program.landings(place), *program.exits(place)]
        world = world._replace(known=known)
        acting = range(len(outcomes) - (outcomes[-1] is False))
        losses = [lost for number in acting if (lost := self._losses.get((place, number)))]
        self._arrive(onward, world)
        if len(losses) == 1:
            lost = world.lost | losses[0]
            self._arrive(onward, world._replace(lost=lost, last_lost=max(lost)))
        elif losses:
            self._arrive(onward, world._replace(doubted=world.doubted.union(*losses)))
