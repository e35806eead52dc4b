import pytest

from tests import needs
from wafsim import replay_traffic
from wafsim.workflows import bundled


@pytest.mark.parametrize("options", [{"engine": "modsecurity"}, {"dialect": "v2"}])
def test_the_starter_rules_mean_the_same_in_every_engine(options):
    needs.libmodsecurity()
    traffic = [bundled.DEMO_CAPTURE, bundled.BENIGN_CORPUS, bundled.ATTACK_CORPUS]
    with replay_traffic(traffic) as ours, replay_traffic(traffic, **options) as other:
        assert list(other.verdicts()) == list(ours.verdicts())
