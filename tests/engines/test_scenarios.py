import pytest

from tests.engines.harness import native, real
from tests.engines.scenarios import SCENARIOS

pytestmark = pytest.mark.parametrize(
    ("scenario", "dialect"),
    [
        pytest.param(scenario, dialect, id=f"{scenario.name}-{dialect}")
        for scenario in SCENARIOS
        for dialect in ("v3", "v2")
        if scenario.expected(dialect) is not None
    ],
)


def told(seen):
    return seen.rules + ["blocked"] * seen.blocked


def test_native_engine(scenario, dialect):
    see = native(scenario.settings + scenario.rules, dialect, scenario.files)
    assert told(see(scenario.request)) == scenario.expected(dialect)


def test_real_engine(scenario, dialect):
    with real(scenario.settings + scenario.rules, dialect, scenario.files) as see:
        assert told(see(scenario.request)) == scenario.expected(dialect)
