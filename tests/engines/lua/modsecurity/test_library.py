"""Finding scripts, choosing the engine for them, and keeping them in a snapshot."""

import pytest

from tests import needs
from tests.engines.harness import SETTINGS, get, outcomes
from tests.engines.lua.modsecurity.servers import BLOCK, open_rules, open_script, write_rules
from tests.engines.scenarios.parts import always, link, rule
from wafsim.engines.protocol import Heartbeat
from wafsim.model.errors import WafsimError

MATCH = "function main() return 1 end"
RELATIVE = {
    "SecRuleScript": 'SecRuleScript s.lua "id:1,phase:2,deny"\n',
    "@inspectFile": rule(1, "REQUEST_METHOD", "@inspectFile s.lua", "deny"),
    "exec": always(2, "pass,exec:s.lua") + rule(1, "TX:hit", "1", "deny"),
}


def blocks(engine, uri=b"/"):
    return outcomes(engine, [get(uri)])[0].blocked


@pytest.mark.parametrize(
    ("entry", "dialect", "looks_beside_rules", "prefers_them"),
    [
        ("SecRuleScript", "v3", False, False),
        ("SecRuleScript", "v2", True, True),
        ("@inspectFile", "v3", True, False),
        ("@inspectFile", "v2", True, True),
        ("exec", "v3", False, False),
        ("exec", "v2", False, False),
    ],
)
def test_a_relative_path(folder, monkeypatch, entry, dialect, looks_beside_rules, prefers_them):
    script = 'function main() m.setvar("tx.hit", 1) return 1 end'
    (folder / "work").mkdir()
    monkeypatch.chdir(folder / "work")
    engine = open_script(folder, script, RELATIVE[entry], dialect=dialect)
    assert blocks(engine)
    assert any("absolute path" in note for note in engine.loaded.notes) != looks_beside_rules
    (folder / "work/s.lua").write_text("function main() end")
    assert blocks(open_rules(folder / "rules.conf", dialect)) == prefers_them


def test_production_paths_are_mapped_for_the_script_and_its_files(folder):
    files = {
        "lua/s.lua": 'function main() return io.open("/srv/waf/data/words"):read() end',
        "data/words": "found",
    }
    path = write_rules(folder, SETTINGS + BLOCK.replace("{here}", "/srv/waf/lua"), files=files)
    assert "add --lua-map /srv/waf" in open_rules(path).loaded.rules[0].not_evaluated
    assert blocks(open_rules(path, map=("/srv/waf",)))
    assert blocks(open_rules(path, map=(f"/srv/waf={folder}",)))


@pytest.mark.parametrize(
    ("script", "told"),
    [
        (None, "s.lua was not found"),
        ("function main()\nreturn (\nend", "s.lua:3: not valid in lua5.3"),
        ("\x1bLua", "compiled"),
    ],
)
def test_a_script_that_cannot_run_is_left_out_with_the_reason(folder, script, told):
    rules = RELATIVE["SecRuleScript"] + always(2, "pass,exec:s.lua")
    engine = open_script(folder, script, rules)
    assert told in engine.loaded.rules[0].not_evaluated
    assert any("exec is switched off" in note and told in note for note in engine.loaded.notes)
    assert outcomes(engine, [get()])[0].logged_rules == ["2"]


def test_syntax_is_that_of_the_runtime(folder):
    script = "function main() return 7 // 2 end"
    assert blocks(open_script(folder, script))
    assert "lua5.1" in open_script(folder, script, dialect="v2").loaded.rules[0].not_evaluated


def test_a_script_as_windows_saves_it(folder):
    assert blocks(
        open_script(folder, "\ufeff#!/usr/bin/lua\r\nfunction main()\r\nreturn 1 end\r\n")
    )


def test_programs_stay_off(folder):
    rules = rule(1, "ARGS", "@inspectFile {here}/s.sh") + always(2, "pass,exec:{here}/s.sh")
    engine = open_script(folder, None, rules, files={"s.sh": MATCH})
    assert engine.loaded.rules[0].not_evaluated == "@inspectFile runs a program"
    assert any("it runs a program" in note for note in engine.loaded.notes)


def test_auto_takes_the_native_engine_and_the_library_points_to_it(folder):
    needs.libmodsecurity()
    chosen = open_script(folder, MATCH, engine="auto")
    assert (chosen.loaded.engine.name, blocks(chosen)) == ("native", True)
    assert "Lua" in chosen.loaded.notes[0]
    library = open_script(folder, MATCH, engine="modsecurity")
    assert not blocks(library)
    assert "--engine native" in library.loaded.rules[0].not_evaluated
    assert open_script(folder, "(", engine="auto").loaded.engine.name == "modsecurity"


def test_v3_runs_a_chain_that_the_library_would_refuse_and_says_so(folder):
    rules = BLOCK.replace("log", "log,chain") + link("ARGS:a", "1")
    engine = open_script(folder, MATCH, rules)
    assert (blocks(engine, b"/?a=1"), blocks(engine, b"/?a=2")) == (True, False)
    assert any("cannot chain" in note for note in engine.loaded.notes)


@pytest.mark.parametrize("option", [{"vm": "kept"}, {"runtime": "lua6"}, {"map": ("=x",)}])
@pytest.mark.parametrize("engine", ["native", "auto", "luajit"])
def test_bad_options_are_refused_even_without_a_script(folder, option, engine):
    with pytest.raises(WafsimError, match=r"(?i)lua"):
        open_script(folder, None, always(1), engine=engine, **option)


@pytest.mark.parametrize(
    ("code", "keeps_state"),
    [
        ('m.setvar("TX.a", 1) require "md5" pcall(require, "m")', False),
        ('m.setvar("ip.a", 1)', True),
        ("m.setvar(name, 1)", True),
        ('require "counters"', True),
    ],
)
def test_a_script_that_may_write_collections_gets_one_worker(folder, code, keeps_state):
    engine = open_script(folder, f"function main() {code} end")
    assert engine.loaded.engine.keeps_state == keeps_state


def test_the_snapshot_loads_alone(folder, tmp_path):
    reader = 'function main() return m.getvar("ARGS.a") == require("lib.word") and 1 end'
    word = 'return io.open("word.txt"):read()'
    files = {}
    for name in ("one", "two"):
        files |= {f"{name}/s.lua": reader, f"{name}/lib/word.lua": word, f"{name}/word.txt": name}
    rules = BLOCK.replace("s.lua", "one/s.lua") + rule(2, "ARGS", "@inspectFile two/s.lua", "deny")
    engine = open_script(folder, None, rules, files)
    requests = [get(b"/?a=" + word) for word in (b"one", b"two", b"three")]
    found = engine.run(requests, False, Heartbeat()).discoveries
    assert folder / "two/word.txt" in found.files
    snapshot = {
        name: text.decode() for name, text in (engine.loaded.snapshot | found.snapshot).items()
    }
    again = open_rules(write_rules(tmp_path, "", files=snapshot))
    assert [each.blocking_rule for each in outcomes(again, requests)] == ["1", "2", None]
