"""ModSecurity's Lua scripts through the command line."""

import json

from tests.support import summary_of, wafsim, write_rules, write_trace

COUNTER = """function main()
    count = (count or 0) + 1
    while m.getvar("ARGS.hang") do end
    return (count == 2 or m.getvar("ARGS.bad")) and "found"
end"""


def scripted(tmp_path, *uris):
    script = write_rules(tmp_path / "count.lua", COUNTER)
    text = f'SecRuleEngine On\nSecRuleScript {script} "id:7,phase:2,deny"\n'
    return (
        write_trace(tmp_path / "t.jsonl", *uris),
        "--rules",
        write_rules(tmp_path / "r.conf", text),
    )


def test_the_parts_of_a_call_and_what_reuse_would_save(tmp_path):
    arguments = scripted(tmp_path, "/", "/", "/?bad=1")
    summary = summary_of("replay", *arguments, "--jobs", 2)
    vm = summary["lua_vm"]
    (row,) = vm["scripts"]
    assert (summary["blocked"], vm["runtime"], vm["mode"]) == (1, "lua5.3", "per-request")
    assert (row["calls"], row["survivors"], row["changed_by_reuse"]) == (3, ["count"], None)
    parts = [row[key] for key in ("startup_ns", "compile_ns", "top_level_ns", "run_ns")]
    assert (
        sum(parts) == row["total_ns"] == row["per_request_ns"] == summary["rules"][0]["operator_ns"]
    )
    assert 0 < vm["reuse_saving_ns"] == row["total_ns"] - row["reuse_ns"]
    printed = " ".join(wafsim("replay", *arguments).stdout.split())
    assert all(each in printed for each in ("VM start-up", "reuse would save", "survive (count)"))


def test_reuse_warns_with_or_without_costs(tmp_path):
    trace = scripted(tmp_path, "/", "/", "/")[0]
    arguments = ("replay", trace, "--rules", tmp_path / "count.lua", "--engine", "luajit")
    timed = summary_of(*arguments, "--lua-vm", "reuse", "--jobs", 2)
    untimed = summary_of(*arguments, "--lua-vm", "reuse", "--no-cost")
    assert timed["warnings"] == untimed["warnings"]
    assert "globals of" in timed["warnings"][0]
    for summary in (timed, untimed):
        assert (summary["blocked"], summary["lua_vm"]["scripts"][0]["changed_by_reuse"]) == (1, 1)
    assert timed["lua_vm"]["scripts"][0]["reuse_ns"] == timed["cost"]["total_ns"]
    assert untimed["lua_vm"]["reuse_saving_ns"] is None


def test_an_endless_loop_costs_one_request(tmp_path):
    trace, _, rules = scripted(tmp_path, "/?bad=1", "/?hang=1", "/?bad=1")
    for named, engine, rule in (
        (rules, "native", "7"),
        (tmp_path / "count.lua", "luajit", "count.lua"),
    ):
        verdicts = tmp_path / "verdicts.jsonl"
        options = ("--engine", engine, "--timeout", 0.5, "--verdicts", verdicts)
        summary = summary_of("replay", trace, "--rules", named, *options)
        assert (summary["blocked"], summary["unfinished"]) == (2, 1)
        assert any(f"in rule {rule};" in each for each in summary["warnings"])
        assert json.loads(verdicts.read_text().splitlines()[2])["rules"] == [rule]


def test_a_syntax_error_in_a_script_alone_is_one_message(tmp_path):
    script = write_rules(tmp_path / "s.lua", "function main()\nreturn (\nend")
    done = wafsim("replay", write_trace(tmp_path / "t.jsonl", "/"), "--rules", script)
    assert done.returncode == 2
    assert "s.lua:3" in done.stderr
    assert "Traceback" not in done.stderr
