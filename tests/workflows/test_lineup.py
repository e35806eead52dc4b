import pytest

from wafsim.engines.lua.nginx.scripts import scripts_in
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError
from wafsim.model.lua_options import LuaOptions
from wafsim.workflows.bundled import STARTERS
from wafsim.workflows.lineup import line_up

FILES = {
    "crs/rules/a.conf": "SecAction id:1",
    "crs/renovate.json": "{}",
    "plugin/a.conf": "SecRuleScript waf.lua",
    "plugin/waf.lua": "",
    "resty/nginx.conf": "access_by_lua_file waf.lua;",
    "resty/waf.lua": "",
    "resty/init.lua": "",
    "resty/config.lua": "",
    "resty/rules.json": "[]",
    "two/a.lua": "",
    "two/b.lua": "",
    "apis/shop.yaml": "",
    "nested/v1/shop.yaml": "",
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)


def pairs(engines, rules, versus=()):
    entries = line_up(engines.split(), EngineOptions(tuple(rules.split())), (), versus)
    return [f"{entry.engine}: {' '.join(entry.options.rules)}" for entry in entries]


@pytest.mark.parametrize(
    ("engines", "rules", "expected"),
    [
        ("auto", "crs", ["auto: crs"]),
        ("auto", "plugin", ["auto: plugin"]),
        ("auto", "resty", ["luajit: resty"]),
        ("auto", "apis", ["openapi: apis"]),
        ("auto", "nested", ["openapi: nested"]),
        ("auto", "api.YAML.gz", ["openapi: api.YAML.gz"]),
        ("auto", "main.cfg crs", ["auto: main.cfg crs"]),
        ("openapi", "spec", ["openapi: spec"]),
        ("luajit", "plugin", ["luajit: plugin"]),
        ("auto", "a.conf w.lua b.conf", ["auto: a.conf b.conf", "luajit: w.lua"]),
        ("luajit native", "a.conf w.lua", ["luajit: w.lua", "native: a.conf"]),
        ("native modsecurity", "crs", ["native: crs", "modsecurity: crs"]),
        ("added", "a.conf w.lua", ["added: a.conf w.lua"]),
        ("luajit openapi", "", [f"luajit: {STARTERS['lua']}", f"openapi: {STARTERS['openapi']}"]),
    ],
)
def test_each_engine_gets_the_rules_that_it_runs(engines, rules, expected):
    assert pairs(engines, rules) == expected


@pytest.mark.parametrize(
    ("engines", "rules", "message"),
    [
        (
            "openapi",
            "a.conf",
            "a.conf: openapi does not take SecLang as its rules; use --engine auto",
        ),
        (
            "native",
            "a.conf w.lua",
            "w.lua: native does not take Lua as its rules; use --engine luajit",
        ),
    ],
)
def test_rules_that_no_named_engine_runs_are_refused(engines, rules, message):
    with pytest.raises(WafsimError, match=message):
        pairs(engines, rules)


def test_a_rival_takes_a_named_engine_that_suits_it_or_its_own():
    rivals = ["setup.conf,crs", "modsecurity=crs", "resty", "a=b.conf"]
    assert pairs("native", "a.conf", rivals)[1:] == [
        "native: setup.conf crs",
        "modsecurity: crs",
        "luajit: resty",
        "native: a=b.conf",
    ]


def test_options_of_one_language_stay_with_it():
    options = EngineOptions(("w.lua",), basis="modeled", lua=LuaOptions(init=("start.lua",)))
    own, seclang, rival = line_up(["auto"], options, (), ["crs", "resty"])
    assert (own.options.basis, seclang.options.basis) == (None, "modeled")
    assert (own.options.lua.init, rival.options.lua.init) == (("start.lua",), ())


def test_a_directory_names_its_init_and_access_scripts():
    assert [path.name for path in scripts_in(["resty"])] == ["init.lua", "waf.lua"]
    assert scripts_in(["resty/*.lua"]) == scripts_in(["resty"])
    with pytest.raises(WafsimError, match="two: name the access script"):
        scripts_in(["two"])
