import pytest

from tests.traffic.support import read


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Reads bytes as a traffic file whose name says nothing of its format."""
    path = tmp_path_factory.mktemp("traffic") / "input"

    def load(content, **options):
        path.write_bytes(content)
        return read(path, **options)

    return load
