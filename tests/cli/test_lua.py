"""`--engine luajit` with an nginx script, as a user runs it."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support import summary_of, wafsim, write_rules, write_trace
from wafsim import WafsimError, open_run, replay_traffic

BLOCK_BAD = 'if ngx.var.uri:find "bad" then return ngx.exit(403) end\n'


def replayed(tmp_path, code, *requests, **options):
    script = write_rules(tmp_path / "waf.lua", code)
    trace = write_trace(tmp_path / "trace.jsonl", *requests)
    with replay_traffic(trace, script, **options) as result:
        return result.summary(), list(result.verdicts())


def test_a_firewall_with_modules_rule_files_and_an_init_script_is_ranked_and_stored(tmp_path):
    home = tmp_path / "waf"
    (home / "lists").mkdir(parents=True)
    (home / "lists/words").write_text("alpha\nbeta\n")
    (home / "lists/unread").write_text("private")
    (home / "config.lua").write_text('LISTS = "/usr/local/waf/lists/"')
    (home / "init.lua").write_text(
        'require "config" WORDS = {}\n'
        'for word in io.lines(LISTS .. "words") do table.insert(WORDS, word) end'
    )
    (home / "access.lua").write_text(
        "for _, word in ipairs(WORDS) do\n"
        '  if ngx.re.find(ngx.var.uri:lower(), word, "jo") then ngx.exit(406) end\nend'
    )
    trace = write_trace(tmp_path / "t.jsonl", "/", {"uri": "/BETA", "label": "benign", "id": "b"})
    run, verdicts = tmp_path / "run", tmp_path / "verdicts"

    unmapped = wafsim("replay", trace, "--rules", home)
    assert unmapped.returncode == 2
    assert "init.lua:2: the init script failed" in unmapped.stderr
    assert "add --lua-map /usr/local/waf" in unmapped.stderr

    options = ("--lua-map", "/usr/local/waf", "--out", run, "--verdicts", verdicts)
    summary = summary_of("replay", trace, "--rules", home, *options)
    assert (summary["engine"]["name"], summary["cost"]["basis"]) == ("luajit", "measured")
    rules = {rule["id"]: rule for rule in summary["rules"]}
    beta = rules["access.lua:2:beta"]
    assert (beta["evaluations"], beta["matches"], beta["false_positives"]) == (2, 1, 1)
    cost = summary["cost"]
    assert sum(r["total_ns"] for r in rules.values()) + cost["outside_rules_ns"] == cost["total_ns"]
    assert [row["name"] for row in summary["transformations"]] == ["string.lower"]
    assert json.loads(verdicts.read_text().splitlines()[1]) == {
        "id": "b",
        "blocked": True,
        "rules": ["access.lua:2:beta"],
        "http_status": 406,
    }
    with open_run(run) as result:
        assert result.summary() == summary
    with closing(sqlite3.connect(run)) as database:
        stored = [name for (name,) in database.execute("SELECT name FROM rule_files")]
    assert stored[0] == "access.lua"
    assert set(stored) == {"access.lua", "init.lua", "config.lua", "lists/words"}


def test_an_output_does_not_replace_a_file_that_the_script_read(tmp_path):
    words = write_rules(tmp_path / "words", "kept")
    with pytest.raises(WafsimError, match="one of the inputs"):
        replayed(tmp_path, 'io.open "words":close()', "/", out=words)
    assert words.read_text() == "kept"


@pytest.mark.parametrize(
    ("runaway", "status", "rule"),
    [
        ("while true do pcall(function() while true do end end) end", "timeout", "waf.lua:3"),
        ('("a"):rep(5000):find "a-a-a-a-a-b"', "timeout", "waf.lua:3:a-a-a-a-a-b"),
        ('local t = {} while true do t[#t + 1] = ("x"):rep(2^25 + #t) end', "crashed", "waf.lua:3"),
        ('KEPT = {} while true do KEPT[#KEPT + 1] = ("x"):rep(2^25 + #KEPT) end', "crashed", None),
    ],
    ids=["loop", "pattern", "memory", "leak"],
)
def test_a_runaway_costs_one_request(tmp_path, runaway, status, rule):
    code = f"""if ngx.var.uri == "/" and ngx.shared.all:incr("n", 1, 0) > 10 then ngx.exit(429) end
    if ngx.var.uri == "/runaway" then
        {runaway}
    end"""
    requests = [*["/"] * 9, "/runaway", "/", "/"]
    summary, verdicts = replayed(
        tmp_path, code, *requests, timeout=60 if status == "crashed" else 1
    )
    assert [each.get("status") for each in verdicts] == [*[None] * 9, status, None, None]
    assert [each["blocked"] for each in verdicts] == [*[False] * 11, True]
    (unfinished,) = summary["unfinished_requests"]
    assert unfinished["rule"] == rule
    assert ("512 MiB" in unfinished["cause"]) == (status == "crashed")
    assert any("did not finish" in warning for warning in summary["warnings"])


def test_an_init_script_that_never_ends_is_an_error(tmp_path):
    init = write_rules(tmp_path / "start.lua", "\nrepeat until false")
    with pytest.raises(WafsimError, match=r"start.lua:2: the init script failed: still running"):
        replayed(tmp_path, BLOCK_BAD, "/", lua_init=init, timeout=0.2)


def test_an_error_of_the_script_is_reported_with_its_line_and_nginx_s_status(tmp_path):
    code = "for _, value in pairs(ngx.req.get_uri_args()) do\n  string.find(value, 'bad')\nend"
    summary, verdicts = replayed(tmp_path, code, "/?a=1", "/?flag")
    assert verdicts[1] | {"id": ""} == {
        "id": "",
        "blocked": False,
        "rules": [],
        "status": "error",
        "http_status": 500,
    }
    (unfinished,) = summary["unfinished_requests"]
    assert unfinished["rule"] == "waf.lua:2"
    assert unfinished["cause"] == "bad argument #1 to 'string.find' (string expected, got boolean)"


def test_a_missing_function_is_named_even_under_pcall(tmp_path):
    script = write_rules(tmp_path / "waf.lua", '\nngx.location.capture "/check"')
    done = wafsim("replay", write_trace(tmp_path / "t.jsonl", "/"), "--rules", script)
    assert done.returncode == 2
    assert "waf.lua:2: the script failed on every request: ngx.location.capture is" in done.stderr
    summary, _ = replayed(tmp_path, "pcall(ngx.socket.tcp, ngx.var.uri)", "/", cost=False)
    assert "ngx.socket.tcp is not available" in summary["warnings"][0]


def test_a_module_in_the_place_of_the_access_script_is_warned_of(tmp_path):
    summary, _ = replayed(tmp_path, f"return {{ run = function() {BLOCK_BAD} end }}", "/bad")
    assert summary["blocked"] == 0
    assert "read nothing of the request" in summary["warnings"][0]


def test_an_init_script_that_was_not_named_is_pointed_out(tmp_path):
    write_rules(tmp_path / "init.lua", "function check() end")
    with pytest.raises(WafsimError, match=r"global 'check' .*; init.lua is beside it"):
        replayed(tmp_path, "check()", "/")


def test_a_script_that_calls_its_own_main_is_nginx_s(tmp_path):
    write_rules(tmp_path / "checks.lua", f"return function() {BLOCK_BAD} end")
    _, (verdict,) = replayed(tmp_path, 'function main() require "checks"() end main()', "/bad")
    assert verdict["rules"] == ["checks.lua:1:bad"]


def test_the_init_script_and_each_request_see_the_recording_s_clock(tmp_path):
    init = write_rules(tmp_path / "start.lua", "STARTED = ngx.time()")
    code = "if os.time() - STARTED == 60 and ngx.today() == '2001-09-09' then ngx.exit(403) end"
    times = [{"time": 1e9}, {"time": 1e9 + 60}, {}]
    _, verdicts = replayed(tmp_path, code, *times, lua_init=init)
    assert [each["blocked"] for each in verdicts] == [False, True, True]


def test_patterns_and_errors_stay_text_in_a_narrow_terminal(tmp_path):
    code = 'if ngx.var.uri:find("\\27[2J[bold]\\255", 1, true) then ngx.exit(403) end\n'
    code += "if ngx.var.args then error(ngx.unescape_uri(ngx.var.args)) end"
    script = write_rules(tmp_path / "waf.lua", code)
    trace = write_trace(tmp_path / "t.jsonl", "/%1b[2J[bold]%ff", "/?%1b[31m%ff")
    done = wafsim("replay", trace, "--rules", script, env={"COLUMNS": "80"})
    assert done.returncode == 0
    assert "\x1b" not in done.stdout + done.stderr
    assert r"\x1b[31m\xff" in done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 80


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"engine": "native"},
            "waf.lua: native does not take Lua as its rules; use --engine luajit",
        ),
        ({"basis": "modeled"}, "there is no model"),
        ({"lua_regex": "re2"}, "unknown regex library"),
        ({"lua_init": "none.lua"}, "none.lua: cannot read it"),
    ],
)
def test_bad_usage_gets_one_message(tmp_path, options, message):
    with pytest.raises(WafsimError, match=message):
        replayed(tmp_path, BLOCK_BAD, "/", **options)


def test_the_options_for_modsecurity_s_vms_are_said_not_to_apply(tmp_path):
    summary, _ = replayed(tmp_path, BLOCK_BAD, "/", lua_vm="per-request", cost=False)
    assert "one reused LuaJIT VM" in summary["warnings"][0]


def test_the_demo_runs_the_starter_lua_rules():
    summary = summary_of("demo", "--engine", "luajit")
    labels = summary["labels"]
    assert labels["attacks_blocked"] > labels["attacks"] / 2
    assert labels["benign_blocked"] < labels["benign"] / 20
    assert (summary["unfinished"], summary["warnings"]) == (0, [])


def test_rule_sets_in_three_languages_are_compared_in_one_table(tmp_path):
    script = write_rules(tmp_path / "waf.lua", BLOCK_BAD)
    rule = 'SecRuleEngine On\nSecRule REQUEST_URI "@rx {}" "id:1,phase:1,deny"\n'
    strict = write_rules(tmp_path / "strict.conf", rule.format("bad|odd"))
    lax = write_rules(tmp_path / "lax.conf", rule.format("worst"))
    paths = {"/": {"get": {"responses": {"200": {"description": ""}}}}}
    document = {"openapi": "3.0.3", "info": {"title": "", "version": "1"}, "paths": paths}
    api = write_rules(tmp_path / "api.json", json.dumps(document))
    benign = write_trace(tmp_path / "benign.jsonl", "/", "/odd", "/other")
    attack = write_trace(tmp_path / "attack.jsonl", "/bad")
    command = ["replay", "--benign", benign, "--attack", attack, "--rules", script]
    command += ["--versus", f"native={strict}", "--versus", f"native={lax}", "--versus", api]
    comparison = summary_of(*command)["comparison"]
    columns = [
        (each["name"], each["rule_set"], each["blocked"], each["labels"]["benign_blocked"])
        for each in comparison["engines"]
    ]
    assert columns == [
        ("luajit", [str(script)], 1, 0),
        ("native", [str(strict)], 2, 1),
        ("native", [str(lax)], 0, 0),
        ("openapi", [str(api)], 3, 2),
    ]
    assert [each["uri"] for each in comparison["disagreements"]] == ["/odd", "/other", "/bad"]
    table = wafsim(*command, "--no-cost").stdout
    assert "4 requests through 4 rule sets" in table
    assert "strict.conf (native)" in table
