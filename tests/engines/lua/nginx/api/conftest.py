import pytest

from tests.engines.lua.nginx.api.support import Alone


@pytest.fixture
def alone(tmp_path):
    return Alone(tmp_path)
