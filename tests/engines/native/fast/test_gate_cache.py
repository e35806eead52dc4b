import pytest

from wafsim.engines.native.fast import gate_cache
from wafsim.engines.native.fast.gate_cache import cached_gates_of
from wafsim.engines.native.fast.gates import gates_of

GATED = b"|".join(b"word%d[<>]\xe9" % number for number in range(30))
LIMIT = 10_000_000


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("pattern", [GATED, GATED + b"|a"], ids=["gated", "ungated"])
def test_gates_are_found_once_for_each_limit(cache, monkeypatch, pattern):
    expected = [gates_of(pattern, limit, 400) for limit in (LIMIT, 10)]
    assert [cached_gates_of(pattern, limit, 400) for limit in (LIMIT, 10)] == expected
    monkeypatch.delattr(gate_cache, "gates_of")
    assert [cached_gates_of(pattern, limit, 400) for limit in (LIMIT, 10)] == expected


@pytest.mark.parametrize("damage", [lambda text: text[:-9], lambda text: text.replace(b"7", b"8")])
def test_a_damaged_file_is_written_anew(cache, damage):
    cached_gates_of(GATED, LIMIT, 400)
    (file,) = (cache / "wafsim/gates").iterdir()
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    assert cached_gates_of(GATED, LIMIT, 400) == gates_of(GATED, LIMIT, 400)
    assert file.read_bytes() == whole


def test_a_cache_that_cannot_be_written_does_no_harm(cache):
    cache.write_text("not a folder")
    assert cached_gates_of(GATED, LIMIT, 400) == gates_of(GATED, LIMIT, 400)
