import pytest

from wafsim.replay import paired


@pytest.fixture(autouse=True)
def one_pass(monkeypatch):
    monkeypatch.setattr(paired, "_MOST_PASSES", 1)
