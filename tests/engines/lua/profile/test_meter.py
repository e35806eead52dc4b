import pytest

from tests.engines.lua.support import get, open_script, run_script
from wafsim.engines.protocol import Heartbeat

LONG = "/?q=" + "a" * 300


@pytest.mark.parametrize(
    ("call", "slow"),
    [
        ("string.find(query, pattern)", "a.-a.-b"),
        ("ngx.re.find(query, pattern, 'jo')", "a*a*a*[bc]$"),
    ],
)
def test_a_planted_slow_pattern_among_200_ranks_first(tmp_path, call, slow):
    code = f"""local patterns, query = {{}}, ngx.var.args:sub(1, 120)
    for n = 1, 200 do patterns[n] = "keyword" .. n end
    patterns[137] = "{slow}"
    for _, pattern in ipairs(patterns) do
        if {call} then ngx.exit(403) end
    end"""
    ran = run_script(tmp_path, code, *[LONG] * 20, timed=True)
    assert ran.ranking[0] == f"waf.lua:5:{slow}"
    assert sum(rule.startswith("waf.lua:5:") for rule in ran.ranking) == 200


def test_a_slow_line_ranks_first(tmp_path):
    code = """local text = ngx.var.args
    if text:find "bad" then ngx.exit(403) end
    for n = 1, 600 do text = text .. n end
    ngx.ctx.size = #text"""
    assert run_script(tmp_path, code, *[LONG] * 20, timed=True).ranking[0] == "waf.lua:3"


def test_costs_add_up_and_work_is_counted(tmp_path):
    code = """local uri = ngx.unescape_uri(ngx.var.request_uri)
    local arguments = ngx.req.get_uri_args()
    for _, word in ipairs { "one", "two" } do
        for _ = 1, 3 do if uri:lower():find(word) then ngx.exit(403) end end
    end"""
    ran = run_script(tmp_path, code, "/%61", "/b", "/ONE", timed=True)
    totals = ran.result.totals
    in_rules = sum(cost.total_ns for cost in totals.rules.values())
    assert in_rules + totals.outside_ns.total() == sum(each.cost_ns for each in ran.outcomes)
    assert min(totals.outside_ns.values()) >= 0
    for outcome in ran.outcomes:
        assert 0 < sum(outcome.rule_ns.values()) <= outcome.cost_ns
    one, two = totals.rules["waf.lua:4:one"], totals.rules["waf.lua:4:two"]
    assert (one.evaluations, one.operator.calls, one.operator.size) == (3, 7, 16)
    assert (two.evaluations, two.operator.calls) == (2, 6)
    assert one.transformations["string.lower"].calls == 7
    assert totals.rules["waf.lua:1"].transformations["ngx.unescape_uri"].size == 10
    assert totals.rules["waf.lua:2"].targets.calls == 3
    assert totals.rules["waf.lua:4"].actions.calls == 1
    assert totals.noise.comparisons
    assert set(totals.rules) <= set(ran.result.discoveries.rules)


def test_the_jit_stays_on(tmp_path):
    code = "if ngx.var.uri and not jit.status() then ngx.exit(500) end"
    (outcome,) = run_script(tmp_path, code, "/", timed=True).outcomes
    assert (outcome.blocked, outcome.warnings) == (False, ())


def test_rehearsals_leave_the_timed_state_as_it_was(tmp_path):
    (tmp_path / "counter.lua").write_text(
        "local n, seen = 0, {} return function(key) n = n + 1 seen[key] = n return n end"
    )
    script = tmp_path / "waf.lua"
    script.write_text(
        """local n = require "counter"(ngx.var.uri)
        if n % 3 == 0 then return ngx.exit(403) end
        if ngx.shared.all:incr("n", 1, 0) % 5 == 0 then return ngx.exit(429) end
        if math.random() < 0.2 then return ngx.exit(503) end"""
    )

    def outcomes(timed):
        engine, batch = open_script(script), [get(f"/{n}") for n in range(15)]
        return [each for _ in range(3) for each in engine.run(batch, timed, Heartbeat()).outcomes]

    timed = outcomes(True)
    statuses = [each.http_status for each in timed]
    assert statuses == [each.http_status for each in outcomes(False)]
    assert set(statuses) == {None, 403, 429, 503}
    assert not any(each.warnings for each in timed)


def test_a_script_that_answers_by_chance_is_warned_of(tmp_path):
    code = "if math.floor(os.clock() * 1e6) % 2 == 0 then ngx.exit(403) end"
    ran = run_script(tmp_path, code, *["/"] * 60, timed=True)
    assert any("answered differently" in each for o in ran.outcomes for each in o.warnings)


def test_a_script_beyond_the_marks_still_runs_with_a_note(tmp_path):
    names = ", ".join(f"v{n}" for n in range(60))
    code = f"""local {names}
    local function all() return {names} end
    if ngx.var.uri:find "bad" then ngx.exit(403) end"""
    ran = run_script(tmp_path, code, "/bad", "/good", timed=True)
    assert ran.blamed == [["waf.lua:1:bad"], []]
    assert "cannot be told apart" in " ".join(ran.loaded.notes)
