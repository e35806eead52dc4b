import pytest

from tests.replay.cluster.loopback import Cluster, wait_until


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), forks=True)
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(running):
    """With two workers. No test may leave an engine on them."""
    running.fill(2)
    yield running
    wait_until(lambda: not running.engines())
