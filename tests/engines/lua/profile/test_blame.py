from dataclasses import replace

import pytest

from tests.engines.lua.support import get, run_script
from wafsim.model.exchange import Provenance


def test_the_pattern_of_a_loop_that_blocks_is_the_matched_rule(tmp_path):
    code = """for _, word in ipairs { "one", "two", "three" } do
        if ngx.var.uri:find(word, 1, true) then return ngx.exit(403) end
    end"""
    ran = run_script(tmp_path, code, "/a/two/three", "/fine")
    assert ran.blamed == [["waf.lua:2:two"], []]
    blocked, passed = ran.outcomes
    assert (blocked.blocking_rule, blocked.http_status) == ("waf.lua:2:two", 403)
    assert (passed.blocked, passed.http_status) == (False, None)
    (hit,) = blocked.matches[0].hits
    assert (hit.variable, hit.value[slice(*hit.span)]) == (b"uri", b"two")
    rule = ran.result.discoveries.rules["waf.lua:2:two"]
    assert (rule.file, rule.line, rule.source) == (str(tmp_path / "waf.lua"), 2, "two")
    assert rule.blocks


def test_patterns_that_pick_a_check_or_tidy_a_log_line_are_not_blamed(tmp_path):
    code = """local function test(text, pattern) return ngx.re.match(text, pattern, "jo") end
    local function deny()
        ngx.log(ngx.ERR, ngx.var.uri:match "[^/]+$", (ngx.var.args:gsub("=", ":")))
        ngx.exit(403)
    end
    local query = ngx.var.args:gsub("%%20", " ")
    local found = test(ngx.var.uri, "^/api") and (test(query, "drop ") or test(query, "select "))
    if found then return deny() end"""
    ran = run_script(tmp_path, code, "/api/a?q=select%201", "/api/a?q=drop%20select%20", "/b?q=1")
    assert ran.blamed == [["waf.lua:1:select "], ["waf.lua:1:drop "], []]
    assert ran.result.totals.matches["waf.lua:1:^/api"] == 2
    assert not ran.result.discoveries.rules["waf.lua:1:^/api"].logs


def test_each_term_of_a_score_is_blamed(tmp_path):
    code = """local score, uri = 0, ngx.var.uri
    local section = uri:match "^/(%a+)"
    for _, word in ipairs { "aa", "bb", "cc" } do
        if uri:find(word) then score = score + 3 end
    end
    if score >= 5 then ngx.exit(403) end"""
    ran = run_script(tmp_path, code, "/x/aa", "/x/aa/cc", "/x/aa/bb/cc")
    words = [sorted(rule.rpartition(":")[2] for rule in rules) for rules in ran.blamed]
    assert words == [[], ["aa", "cc"], ["aa", "bb", "cc"]]


def test_an_allow_list_is_blamed_for_not_matching(tmp_path):
    code = """if not ngx.var.uri:match "^/public/" then ngx.exit(403) end
    if ngx.var.uri:find "never" or #ngx.var.uri > 12 then
        ngx.exit(414)
    end"""
    ran = run_script(tmp_path, code, "/private", "/public/long-name")
    assert ran.blamed == [["waf.lua:1:^/public/"], ["waf.lua:3"]]


def test_a_block_without_a_pattern_is_blamed_on_its_own_branch(tmp_path):
    code = """local function deny() return ngx.exit(403) end
    local name = ngx.var.uri:match "%a+"
    if ngx.var.arg_a then return deny() end
    if ngx.shared.seen:incr(name, 1, 0) > 2 then
        return deny()
    end"""
    ran = run_script(tmp_path, code, "/x?a=1", "/x", "/x", "/x")
    assert ran.blamed == [["waf.lua:3"], [], [], ["waf.lua:5"]]


@pytest.mark.parametrize(
    ("code", "blamed"),
    [
        ('local ok = uri:find "^/x"\nif not ok then ngx.exit(403) end', ["waf.lua:1:^/x"]),
        ('if uri:find "^/x" then return\nelse ngx.exit(403) end', ["waf.lua:1:^/x"]),
        (
            'if uri:find "^/x" then elseif key then\nelse ngx.exit(403) end',
            ["waf.lua:2"],
        ),
        ('if not uri:find "css$" and #uri > 3 then\nngx.exit(403) end', ["waf.lua:2"]),
        ('if uri:find "^/ad" and not uri:find "ok" then ngx.exit(403) end', ["waf.lua:1:^/ad"]),
        (
            'if uri:find "adm" then\nif not uri:find "ok" then ngx.exit(403) end end',
            ["waf.lua:1:adm", "waf.lua:2:ok"],
        ),
        ('local name = uri:match "%a+"\nif name == "admin" then ngx.exit(403) end', ["waf.lua:2"]),
        (
            'for m in ngx.re.gmatch(uri, "a.+") do\nif m[0] == "admin" then ngx.exit(403) end end',
            ["waf.lua:2"],
        ),
        ('if require "words".hit(uri) then ngx.exit(403) end', ["words.lua:3:admin"]),
        (
            'if uri:find "adm" then\nif ngx.shared.d:incr(1, 1, 0) > 1 then ngx.exit(403) end end',
            ["waf.lua:1:adm"],
        ),
    ],
    ids=range(10),
)
def test_what_decided_is_blamed(tmp_path, code, blamed):
    (tmp_path / "words.lua").write_text(
        """local words = {}
        for word in ("evil,admin"):gmatch "[^,]+" do words[#words + 1] = word end
        return { hit = function(s) for _, w in ipairs(words) do if s:find(w) then return w end end
        end }"""
    )
    ran = run_script(tmp_path, "local uri = ngx.var.uri " + code, "/admin", "/admin")
    assert ran.blamed[1] == blamed


def test_errors_and_warnings_hold_no_traffic(tmp_path):
    code = """ngx.re.find("", ngx.var.arg_p .. "(")
    error("bad token " .. ngx.var.arg_p)"""
    (outcome,) = run_script(tmp_path, code, "/?p=Hunter2secret&token=pattern").outcomes
    assert outcome.failure == "bad token ***"
    assert outcome.warnings[0].startswith("The pattern ***( does not compile")


def test_an_error_after_the_answer_leaves_the_block(tmp_path):
    code = 'ngx.status = 403 ngx.say "no" ngx.eof() error "late"'
    (outcome,) = run_script(tmp_path, code, "/").outcomes
    assert (outcome.status, outcome.blocked, outcome.http_status) == ("finished", True, 403)
    assert outcome.warnings == ("The script failed after it answered: late.",)


def test_finding_the_culprit_leaves_no_trace_in_the_state(tmp_path):
    code = """local strikes = ngx.shared.strikes
    if (strikes:get "n" or 0) >= 3 then return ngx.exit(429) end
    local bad = ngx.var.uri:find "^/" and ngx.var.uri:find "bad"
    if bad then strikes:incr("n", 1, 0) ngx.exit(403) end"""
    ran = run_script(tmp_path, code, *["/bad"] * 4)
    assert [outcome.http_status for outcome in ran.outcomes] == [403, 403, 403, 429]


def test_the_same_pattern_is_blamed_in_every_process(tmp_path):
    code = """for _, value in pairs(ngx.req.get_uri_args()) do
        for _, word in ipairs { "p", "q", "r", "s" } do
            if value:find(word) then ngx.exit(403) end
        end
    end"""
    blamed = {run_script(tmp_path, code, "/?d=p&b=q&a=r&c=s").blamed[0][0] for _ in range(8)}
    assert blamed == {"waf.lua:3:r"}


def test_a_block_on_what_was_not_recorded_is_marked(tmp_path):
    code = """if ngx.var.uri:find "bad" then ngx.exit(403) end
    if ngx.var.host:find "^[%d.]+$" then ngx.exit(403) end
    if not ngx.var.http_accept then ngx.exit(403) end"""
    logged = Provenance(assumed=frozenset({"header:host"}), absent=frozenset({"headers"}))
    requests = [
        get("/bad", provenance=logged),
        replace(get("/", provenance=logged), headers=((b"Host", b"192.0.2.2"),)),
        get("/", provenance=logged),
        get("/"),
    ]
    ran = run_script(tmp_path, code, *requests)
    marks = [outcome.matches[0].evidence for outcome in ran.outcomes]
    assert marks == ["recorded", "assumed", "absent", "recorded"]


def test_a_pattern_that_comes_from_traffic_is_not_shown(tmp_path):
    code = """local known = "abc"
    if not known:find(ngx.var.arg_token, 1, true) then ngx.exit(403) end
    """
    ran = run_script(tmp_path, code, "/?token=onesecret", "/?token=Other-Secret", timed=True)
    assert ran.blamed == [["waf.lua:2:(from traffic)"]] * 2
    assert "ecret" not in repr(ran.result.discoveries.rules)


def test_a_numbered_pattern_that_the_first_request_holds_is_still_the_script_s(tmp_path):
    code = 'for n = 10, 20 do if ngx.var.uri:find("word" .. n) then ngx.exit(403) end end'
    assert run_script(tmp_path, code, "/word17").blamed == [["waf.lua:1:word17"]]
