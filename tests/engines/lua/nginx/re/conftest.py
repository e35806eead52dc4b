import pytest

from tests.engines.lua.nginx.twins import twins_in


@pytest.fixture(scope="package", params=["pcre2", "pcre", "wheel"])
def backend(request):
    return request.param


@pytest.fixture(scope="package")
def twins(backend, tmp_path_factory):
    with twins_in(tmp_path_factory.mktemp("twins")) as both:
        both.server.vm.host[b"regex_choice"] = backend.encode()
        yield both
