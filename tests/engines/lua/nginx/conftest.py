import pytest

from tests.engines.lua.nginx.twins import twins_in


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    with twins_in(tmp_path_factory.mktemp("twins")) as both:
        yield both
