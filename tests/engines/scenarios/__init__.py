"""Small rule sets with what each version makes of them. The real engines vouch for every one."""

from tests.engines.scenarios.actions import ACTIONS
from tests.engines.scenarios.exclusions import EXCLUSIONS
from tests.engines.scenarios.flow import FLOW
from tests.engines.scenarios.limits import LIMITS
from tests.engines.scenarios.operators import OPERATORS
from tests.engines.scenarios.targets import TARGETS

SCENARIOS = FLOW + ACTIONS + TARGETS + EXCLUSIONS + LIMITS + OPERATORS
