import re

import pytest

import wafsim
from tests.engines.harness import SETTINGS
from tests.engines.scenarios.parts import rule
from tests.support import summary_of, write_rules, write_trace
from wafsim.workflows import bundled

ENGINE_PACKAGE = """
from wafsim.engines.native.engine import NativeSpec
from wafsim.engines.protocol import EngineOptions

def always_v2(options):
    return NativeSpec.from_options(EngineOptions(options.rules, "v2"))
"""


def without_times(value):
    if isinstance(value, list):
        return sorted((without_times(each) for each in value), key=repr)
    if not isinstance(value, dict):
        return value
    timed = re.compile("_ns|share|rank|outside_rules|variable")
    return {key: without_times(each) for key, each in value.items() if not timed.search(key)}


def test_the_api_gives_what_the_command_prints():
    printed = summary_of("replay", "--attack", bundled.ATTACK_CORPUS, "--dialect", "v2")
    with wafsim.replay_traffic(attack=bundled.ATTACK_CORPUS, dialect="v2") as result:
        assert without_times(result.summary()) == without_times(printed)


def test_bad_input_raises_the_public_error(tmp_path):
    rules = write_rules(tmp_path / "r", SETTINGS + rule(1, "ARGS", "("))
    with pytest.raises(wafsim.WafsimError, match="r:4: bad regular expression") as caught:
        wafsim.replay_traffic(bundled.ATTACK_CORPUS, rules)
    assert (caught.value.position.file, caught.value.position.number) == (str(rules), 4)


def test_another_package_adds_an_engine(tmp_path, monkeypatch):
    (tmp_path / "other_engine.py").write_text(ENGINE_PACKAGE)
    (tmp_path / "other-1.dist-info").mkdir()
    (tmp_path / "other-1.dist-info/METADATA").write_text("Name: other\nVersion: 1\n")
    (tmp_path / "other-1.dist-info/entry_points.txt").write_text(
        "[wafsim.engines]\nother = other_engine:always_v2\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with wafsim.replay_traffic(write_trace(tmp_path / "t", "/"), engine="other") as result:
        assert result.summary()["engine"]["dialect"] == "v2"
