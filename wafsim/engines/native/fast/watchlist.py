"""Which links are watched: those that have run. So rules that are always skipped cost nothing."""

from collections import Counter
from functools import cache, partial

from wafsim.engines.native.fast.prefilter import GateFinder, gates_for
from wafsim.engines.native.fast.reads import Survey
from wafsim.engines.native.fast.screen import Screen
from wafsim.engines.native.fast.sieve import Beat, Watch
from wafsim.engines.native.operators import MacroTest
from wafsim.engines.native.plan import Plan, PlannedLink
from wafsim.engines.native.transaction import Transaction

# How often a link runs unwatched before it gets a new screen. That starts with empty caches, so
# it is made ever more rarely.
_FIRST_PATIENCE = 16
_MOST_PATIENCE = 1024
# A link that has run so many times more rarely than that one stays unwatched.
_RARE = 4


class Watchlist:
    def __init__(self, plan: Plan, blank: Transaction) -> None:
        self.survey = Survey(plan)
        self._ruleset, self._blank = plan.ruleset, blank
        self._watches: dict[PlannedLink, Watch] = {}
        self._arguments: dict[PlannedLink, bytes] = {}
        self._meetings = Counter[PlannedLink]()
        self._patience = _FIRST_PATIENCE
        self.is_outdated = False

    def meet(self, link: PlannedLink, transaction: Transaction) -> None:
        """Told of each link that runs unwatched, though it could be watched."""
        if link in self._watches:
            return
        if isinstance(link.test, MacroTest):
            self._arguments[link] = link.test.expand(transaction)
        self._meetings[link] += 1
        self.is_outdated |= self._meetings[link] >= self._patience

    def new_screen(self, beat: Beat) -> Screen:
        reads = self.survey.links
        if self._watches:
            self._patience = min(2 * self._patience, _MOST_PATIENCE)
        most = max(self._meetings.values(), default=0)
        for link in [link for link, times in self._meetings.items() if times * _RARE >= most]:
            del self._meetings[link]
            self._watch(link)
            for later in reads[link].rule.links:
                # Captures would tell requests apart that never get this far.
                is_plain = not (later.captures or isinstance(later.test, MacroTest))
                if is_plain and reads[later].is_watchable:
                    self._watch(later)
        self.is_outdated = False
        return Screen(list(self._watches.values()), reads, self._blank, beat)

    def _watch(self, link: PlannedLink) -> None:
        if link in self._watches:
            return
        test, operator = link.test, self.survey.links[link].operator
        argument = self._arguments.get(link)
        assert test is not None
        assert operator is not None
        gates: GateFinder = cache(partial(gates_for, operator, self._ruleset))
        if link.negated or isinstance(test, MacroTest):
            gates = _no_gates
        if isinstance(test, MacroTest):
            test = test.test_for(argument or b"")
        self._watches[link] = Watch(1 << len(self._watches), link, test, gates, argument)


def _no_gates(_: int) -> None:
    return None
