"""How much of a rule's time for its targets is libmodsecurity's search of its tags.

The cost model only splits the time that the run has, so the machine's speed does not matter. It
takes the requests in which a `ctl` ran to be like the others.
"""

from collections.abc import Sequence

from wafsim.engines.native.cost_model import recipes as r
from wafsim.engines.native.cost_model.unit_costs import UnitCosts
from wafsim.model.cost import RuleCost
from wafsim.workflows.fixing.burdens import Burden
from wafsim.workflows.stored.definitions import Definitions

_BY_CONTROL, _BY_DIRECTIVE = "ctl:ruleRemoveTargetByTag", "SecRuleUpdateTargetByTag"
# Of the requests. Fewer can be very unlike the rest.
_MOST = 0.5


class TagTimes:
    def __init__(self, definitions: Definitions, requests: int) -> None:
        self._rules, self._requests = definitions.rules, requests
        self._cookbook, self._costs = r.Cookbook(definitions.ruleset), UnitCosts.load().ns

    def knows(self, burden: Burden) -> bool:
        is_usual = (burden.requests or 0) >= _MOST * self._requests
        return is_usual and burden.kind in (_BY_CONTROL, _BY_DIRECTIVE)

    def split(self, rule: str, cost: RuleCost, burdens: Sequence[Burden]) -> dict[Burden, float]:
        """Nanoseconds, for those that it `knows`. The `burdens` are all that fall on the rule."""
        recipe = self._cookbook.recipe(self._rules[rule], 0)
        prices = [r.price(self._costs, units) for units in recipe.units]
        links = max(cost.targets.calls, 1)
        values = cost.targets.size / links
        size = cost.operator.size / max(cost.operator.calls, 1)
        looks = {_BY_CONTROL: recipe.targets + values, _BY_DIRECTIVE: 1.0}
        searches = {
            each: each.entries * looks[each.kind] * prices[r.TAG_SEARCHES] * self._often(each)
            for each in burdens
            if each.kind in looks
        }
        # The first search finds the caches cold. A directive's searches are in the price of entry.
        controls = [each for each in searches if each.kind == _BY_CONTROL]
        often = sum(map(self._often, controls))
        for each in controls:
            searches[each] += prices[r.FIRST_TAG_SEARCH] * self._often(each) / max(often, 1)
        each_value = prices[r.VALUES] + prices[r.LONG_STRINGS] + size * prices[r.VALUE_BYTES]
        whole = prices[r.ENTRIES] + values * each_value + sum(searches[each] for each in controls)
        # Only a chain's first link has tags.
        first_link_ns = cost.targets.ns * min(cost.evaluations / links, 1)
        return {
            each: first_link_ns * ns / whole for each, ns in searches.items() if self.knows(each)
        }

    def _often(self, burden: Burden) -> float:
        return (burden.requests or 0) / self._requests
