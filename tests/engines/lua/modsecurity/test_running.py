"""The sandbox from call to call: errors, limits, reuse and costs."""

import subprocess
import sys
from dataclasses import replace

import pytest

from tests import needs
from tests.engines.harness import FORM, get, outcomes, post
from tests.engines.lua.modsecurity.servers import BLOCK, open_rules, open_script, write_rules
from tests.engines.scenarios.parts import always, rule
from tests.support import ENVIRONMENT
from wafsim.engines.lua import vm
from wafsim.engines.lua.modsecurity import api
from wafsim.engines.lua.modsecurity.script_vm import _without_pause
from wafsim.engines.native import meters
from wafsim.engines.protocol import Heartbeat
from wafsim.model.exchange import Provenance
from wafsim.model.lua_options import RUNTIMES
from wafsim.model.script_figures import PARTS, figures_by_script

every_runtime = pytest.mark.parametrize("runtime", RUNTIMES)
both_modes = pytest.mark.parametrize("mode", ["per-request", "reuse"])
COUNTER = "function main() count = (count or 0) + 1 return count == 3 and 1 end"


def requests(*values):
    return [get(b"/?a=" + str(value).encode()) for value in values]


def figures_of(result):
    (figures,) = figures_by_script(result.totals.figures).values()
    return figures


@every_runtime
def test_nothing_outlives_a_call(folder, runtime):
    script = """function main()
        local strings, files = getmetatable(""), getmetatable(io.stdout)
        local traces = leak or math.leak or package.loaded.leak or strings.leak or files.leak
            or getmetatable(_G) or not string.lower or not m.log or package.path == ""
        leak, math.leak, package.loaded.leak, strings.leak, files.leak = 1, 1, 1, 1, 1
        string.lower, m.log, package.path = nil, nil, ""
        setmetatable(_G, { __metatable = "locked", __newindex = error })
        return traces and "leaked"
    end"""
    found = outcomes(open_script(folder, script, runtime=runtime), requests(1, 2), timed=True)
    assert [(each.blocked, each.warnings) for each in found] == [(False, ())] * 2


@every_runtime
def test_a_script_reaches_nothing_outside(folder, runtime):
    script = """function main()
        io.open("{here}/written", "w"):write("x"):close()
        os.execute("touch {here}/ran")
        local outside = io.open("{here}/../rules.conf") or io.popen("true") or python
        local own = getfenv and (getfenv(m.getvar).io ~= io or getfenv(require).io ~= io)
        return (outside or own or pcall(require, "ffi") or pcall(require, "socket")) and 1
    end"""
    write_rules(folder, "")
    (outcome,) = outcomes(open_script(folder / "inner", script, runtime=runtime), [get()])
    assert not outcome.blocked
    assert not any("Lua error" in each for each in outcome.warnings)
    assert any("os.execute" in each for each in outcome.warnings)
    assert sorted(each.name for each in (folder / "inner").iterdir()) == ["rules.conf", "s.lua"]


@every_runtime
@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("local x = nil; x.y = 1", "s.lua:3: attempt to index"),
        ("m.log(1)", "s.lua:3: bad argument #2 to 'log' (string expected"),
        ('error("bad token " .. m.getvar("ARGS.a"))', "s.lua:3: bad token ..."),
        ('error(m.getvar("ARGS.a"))', "s.lua:3: an error whose text is not shown"),
        ("error({})", "s.lua:3: an error whose text is not shown"),
        ('require "socket"', "s.lua:3: module 'socket' not found"),
        ('require("lib").fail()', "lib.lua:1: attempt to call"),
    ],
)
def test_an_error_is_a_warning_with_its_place_and_no_traffic(folder, runtime, code, told):
    files = {"lib.lua": "return { fail = function() missing() end }"}
    script = f"\nfunction main()\n{code}\nreturn 1 end"
    engine = open_script(folder, script, files=files, runtime=runtime)
    (outcome,) = outcomes(engine, requests("hunter2"))
    (warning,) = outcome.warnings
    assert (outcome.status, outcome.blocked) == ("finished", False)
    assert told in warning
    assert "hunter2" not in warning


@pytest.mark.parametrize("runtime", ["lua5.1", "lua5.3", "luajit"])
@both_modes
@pytest.mark.parametrize(
    "code",
    [
        "kept = {} while true do kept[#kept + 1] = ('x'):rep(9999) .. #kept end",
        "local s = 'x' while true do s = s .. s end",
        "local s = ('x'):rep(9999) for n = 1, 1e9 do m.setvar('tx.' .. n, s) end",
        "local t = {} for n = 1, 99 do t[n] = 'hexEncode' end m.getvar('ARGS.a', t)",
    ],
)
def test_runaway_memory_costs_one_request(folder, monkeypatch, runtime, mode, code):
    for module in (vm, api):
        monkeypatch.setattr(module, "MAX_MEMORY_BYTES", 2**22)
    script = f'function main() if m.getvar("ARGS.a") == "2" then {code} end return 1 end'
    engine = open_script(folder, script, runtime=runtime, vm=mode)
    before, failed, after = outcomes(engine, requests(1, 2, 3), timed=True)
    assert (before.blocked, after.blocked) == (True, True)
    assert (failed.status, failed.failed_rule, failed.cost_ns) == ("error", "1", None)
    assert "memory" in failed.failure


@every_runtime
@pytest.mark.parametrize(
    ("script", "name"),
    [
        (COUNTER, "count"),
        ("local seen = 0 function main() seen = seen + 1 return seen == 3 and 1 end", "seen"),
        ('function main() return require("lib").next() == 3 and 1 end', "n"),
        (
            "log = { {} } function main() table.insert(log[1], 1) return #log[1] == 3 and 1 end",
            "log",
        ),
        (
            """function main()
                if armed then armed = nil return 1 end
                if m.getvar("ARGS.a") == "2" then armed = true end
            end""",
            "armed",
        ),
    ],
)
def test_surviving_state_is_named(folder, runtime, script, name):
    files = {"lib.lua": "local n = 0 return { next = function() n = n + 1 return n end }"}
    reused = open_script(folder, script, files=files, runtime=runtime, vm="reuse")
    found = outcomes(reused, requests(1, 2, 3, 4))
    assert [each.blocked for each in found] == [False, False, True, False]
    (warning,) = [warning for each in found for warning in each.warnings]
    assert all(word in warning for word in ("global", "reuse", f"its verdict: {name}."))
    fresh = open_rules(folder / "rules.conf", runtime=runtime)
    result = fresh.run(requests(1, 2, 3, 4), True, Heartbeat())
    assert not any(each.blocked or each.warnings for each in result.outcomes)
    assert [each for each in figures_of(result) if "survivor" in each] == [f"survivor {name}"]


def test_a_stale_value_from_the_top_level_changes_what_is_set(folder):
    script = 'local first = m.getvar("ARGS.a") function main() m.setvar("tx.a", first) end'
    engine = open_script(folder, script, BLOCK + rule(2, "TX:a", "1", "deny"), vm="reuse")
    one, two = outcomes(engine, requests(1, 2))
    assert (one.warnings, two.blocked) == ((), True)
    assert "what it sets: first" in two.warnings[0]


def test_names_from_traffic_are_not_told(folder):
    script = 'function main() local a = m.getvar("ARGS.a") _G[a] = not _G[a] return _G[a] and 1 end'
    _, second = outcomes(open_script(folder, script, vm="reuse"), requests("hunter2", "hunter2"))
    assert "names made at run time" in second.warnings[0]


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_harmless_state_gets_no_warning_and_a_write_counts_once(folder, dialect):
    script = """cache = {}
    function main()
        value = m.getvar("ARGS.a")
        cache[value] = cache[value] or require("md5").sumhexa(value)
        m.setvar("tx.n", (m.getvar("tx.n") or "") .. #cache[value])
        m.setvar("tx.chance", math.random(1000))
    end"""
    rules = BLOCK + rule(2, "TX:n", "@streq 32")
    found = outcomes(
        open_script(folder, script, rules, dialect=dialect, vm="reuse"), requests(1, 2, 1)
    )
    assert [(each.logged_rules, each.warnings) for each in found] == [(["2"], ())] * 3


@pytest.mark.parametrize("basis", ["modeled", "measured"])
def test_rehearsals_and_repeats_do_not_reach_a_reused_vm(folder, monkeypatch, basis):
    monkeypatch.setattr(meters, "PreemptionWatch", type("Paused", (), {"paused_ns": lambda _: 1}))
    script = 'function main() count = (count or 0) + 1 m.setvar("tx.n", count) end'
    rules = BLOCK + rule(2, "TX:n", "@eq 3", "deny")
    engine = open_script(folder, script, rules, basis=basis, vm="reuse")
    results = [engine.run(requests(1, 2), True, Heartbeat()) for _ in range(2)]
    assert [each.blocked for r in results for each in r.outcomes] == [False, False, True, False]
    assert [figures_of(result)["calls"] for result in results] == [2, 2]


def test_chance_does_not_depend_on_earlier_requests(folder):
    script = "function main() return math.random(2) == 1 and 1 end"
    together = [
        each.blocked for each in outcomes(open_script(folder, script), requests(*range(30)))
    ]
    later = outcomes(open_script(folder, script), requests(*range(15, 30)), timed=True)
    assert [each.blocked for each in later] == together[15:]
    assert len(set(together)) == 2


@both_modes
@pytest.mark.parametrize("basis", ["modeled", "measured"])
def test_costs_add_up(folder, mode, basis):
    rules = BLOCK + always(2, "pass,exec:{here}/s.lua") + rule(3, "ARGS", "@inspectFile s.lua")
    script = 'function main() require("md5").sum(m.getvar("ARGS.a")) end'
    result = open_script(folder, script, rules, basis=basis, vm=mode).run(
        requests(1, 2), True, Heartbeat()
    )
    costs, figures = result.totals.rules, figures_of(result)
    total = sum(cost.total_ns for cost in costs.values()) + result.totals.outside_ns.total()
    assert total == sum(each.cost_ns for each in result.outcomes)
    assert costs["1"].total_ns == sum(each.rule_ns["1"] for each in result.outcomes)
    assert [cost.evaluations for cost in costs.values()] == [2, 2, 2]
    assert figures["calls"] == 6
    scripts_ns = costs["1"].operator.ns + costs["2"].actions.ns + costs["3"].operator.ns
    assert 0 < sum(figures[part] for part in PARTS) <= scripts_ns


@pytest.mark.parametrize(
    ("paused_ns", "left"), [(0, [5, 900, 40]), (800, [5, 100, 40]), (4000, [5, 900, 40])]
)
def test_a_pause_comes_off_the_part_that_can_hold_it(paused_ns, left):
    assert _without_pause([5, 900, 40], paused_ns) == left


def test_a_match_on_what_the_recording_lacks_is_marked(folder):
    script = 'function main() return not m.getvar("REQUEST_HEADERS.Accept") and 1 end'
    logged = replace(get(), provenance=Provenance(truncated=frozenset({"headers"})))
    found = outcomes(open_script(folder, script), [get(), logged])
    assert [each.matches[0].evidence for each in found] == ["recorded", "truncated"]


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_a_script_alone_is_one_rule_that_sees_parsed_bodies(folder, dialect):
    script = """-- Any argument
    function main()
        for _, name in ipairs { "ARGS.a", "ARGS.json.a" } do
            if m.getvar(name) == "x" then return jit.version end
        end
    end"""
    write_rules(folder, "", script)
    engine = open_rules(folder / "s.lua", dialect, "luajit")
    (info,) = engine.loaded.rules
    assert (info.id, info.line, info.phase) == ("s.lua", 2, 2)
    assert (engine.loaded.engine.name, engine.loaded.engine.basis) == ("luajit", "measured")
    bodies = [post(FORM, b"a=x"), post(b"application/json", b'{"a": "x"}'), post(FORM, b"a=y")]
    result = engine.run(bodies, True, Heartbeat())
    assert [each.logged_rules for each in result.outcomes] == [["s.lua"], ["s.lua"], []]
    assert [each.blocked for each in result.outcomes] == [True, True, False]
    assert list(result.totals.rules) == ["s.lua"]
    assert result.totals.rules["s.lua"].evaluations == 3
    parts_ns = sum(figures_of(result)[part] for part in PARTS)
    assert parts_ns == sum(each.cost_ns for each in result.outcomes)
    snapshot = {name: text.decode() for name, text in engine.loaded.snapshot.items()}
    stored = open_rules(write_rules(folder / "stored", "", files=snapshot), dialect, "luajit")
    assert [each.blocked for each in outcomes(stored, bodies)] == [True, True, False]


def test_luajit_also_runs_the_scripts_of_rules(folder):
    engine = open_script(folder, "function main() return jit.version end", engine="luajit")
    assert (engine.loaded.engine.name, outcomes(engine, [get()])[0].blocked) == ("luajit", True)


def test_allowed_ffi_starts_anew_in_each_call(folder):
    script = """local ffi = require "ffi"
    ffi.cdef "struct pair { int a, b; };"
    function main() return ffi.sizeof "struct pair" end"""
    engine = open_script(folder, script, runtime="luajit", allow_ffi=True)
    assert [each.blocked for each in outcomes(engine, requests(1, 2))] == [True, True]


_BOTH_LIBRARIES = """
import sys
from tests.engines.harness import get, outcomes
from tests.engines.lua.modsecurity.servers import Heartbeat, library_session, open_rules
for runtime in ["library", "lua5.1", "lua5.3", "luajit"][:: int(sys.argv[2])] * 2:
    if runtime == "library":
        assert library_session(sys.argv[1]).run(get(), Heartbeat()).intervened
    else:
        assert outcomes(open_rules(sys.argv[1], runtime=runtime), [get()], True)[0].blocked
"""


@pytest.mark.parametrize("order", ["1", "-1"])
def test_libmodsecurity_and_lupa_share_a_process(folder, order):
    needs.libmodsecurity()
    open_script(folder, 'function main() return ("x"):rep(2) end')
    command = [sys.executable, "-c", _BOTH_LIBRARIES, folder / "rules.conf", order]
    assert subprocess.run(command, env=ENVIRONMENT, check=False).returncode == 0
