"""The three ways to call a script, against Debian's libmodsecurity and Apache."""

from dataclasses import dataclass, field
from hashlib import md5

import pytest

from tests.engines.harness import get, post
from tests.engines.lua.modsecurity.servers import BLOCK, native, real, reporting, write_rules
from tests.engines.scenarios.parts import always, link, rule, silently
from tests.needs import PROJECT
from wafsim.model.exchange import Exchange

SAY = """
function say(value)
    m.setvar("tx.out", (m.getvar("tx.out") or "") .. "<" .. tostring(value) .. ">")
end
"""
EXEC, INSPECT = "exec:{here}/s.lua", "@inspectFile s.lua"
SHOW = rule(8, "TX:n", "@rx .", "pass,nolog,setvar:tx.out=%{tx.n}", phase=5)
READ_UPLOAD = """
local file = io.open(name, "rb")
say(file:read(2)) say(file:read("*l")) say(file:read("*n")) say(file:seek("end"))
say(file:read(0)) say(file:read("*a")) file:seek("set", 1)
local rest = file:read("*all")
file:close()
for line in io.lines(name) do say(#line) end
return rest:find("php") and "code"
"""
UPLOAD = post(
    b"multipart/form-data; boundary=b",
    b'--b\r\nContent-Disposition: form-data; name="f"; filename="a.gif"\r\n\r\n'
    b"GIF89a\n 12 <?php\n\nend\r\n--b--\r\n",
)
UPLOAD_READ = "<GI><F89a><12><21><nil><><6><9><0><3>"


def script_rule(actions):
    return f'SecRuleScript {{here}}/s.lua "{actions}"\n'


@dataclass
class Case:
    """`v3` and `v2` list the rules that log, `blocked`, and TX:out. None: not for that version."""

    name: str
    rules: str
    main: str
    v3: str | None
    v2: str | None = "same"
    top: str = ""
    request: Exchange = field(default_factory=lambda: get(b"/p?a=1&b=2&e="))
    files: dict[str, str] = field(default_factory=dict)

    def expected(self, dialect):
        return self.v3 if dialect == "v3" or self.v2 == "same" else self.v2

    def write(self, folder):
        script = f"{SAY}function main(name)\n{self.main}\nend\n{self.top}"
        return reporting(folder, self.rules, script, self.files)


CASES = [
    Case("text matches", BLOCK, 'return "found"', "1 blocked"),
    Case("a number matches", BLOCK, "return 0", "1 blocked"),
    Case("nil does not", BLOCK, "return nil", ""),
    Case("true does not", BLOCK, "return true", ""),
    Case("a table does not", BLOCK, "return {}", ""),
    Case("only the first result counts", BLOCK, 'return nil, "x"', ""),
    Case("empty text", BLOCK, 'return ""', "", "1 blocked"),
    Case("text that starts with NUL", BLOCK, 'return "\\0x"', "", "1 blocked"),
    Case("an error", BLOCK + always(2), 'say(1) error("x") return 1', "2 <1>"),
    Case("an error before main", BLOCK, "return 1", "", "1 blocked", top="error('x')"),
    Case("no main", BLOCK + always(2), "return 1", "2", top="main = nil"),
    Case("the top level has m", BLOCK, "", "<1>", top='say(m.getvar("ARGS.a"))'),
    Case("pass and log", script_rule("id:1,phase:2,pass,log,msg:x"), "return 1", "", "1"),
    Case(
        "block",
        'SecDefaultAction "phase:2,log,deny"\n' + script_rule("id:1,phase:2,block"),
        "return 1",
        "1 blocked",
    ),
    Case("default phase", silently("setvar:tx.n=2") + script_rule("id:1,pass"), "say(1)", "<1>"),
    Case("setvar on a miss", script_rule("id:1,phase:2,pass,setvar:tx.n=1") + SHOW, "", "1", ""),
    Case(
        "setvar on a match",
        script_rule("id:1,phase:2,pass,nolog,setvar:tx.n=+1"),
        'say((m.getvar("tx.n"))) return 1',
        "<1>",
        "<nil>",
    ),
    Case(
        "skip",
        script_rule("id:1,phase:2,pass,nolog,skip:1") + always(2) + always(3),
        "return 1",
        "3",
    ),
    Case("allow", script_rule("id:1,phase:2,allow,nolog") + always(2, "deny"), "return 1", ""),
    Case("removed", BLOCK + "SecRuleRemoveById 1\n", "return 1", ""),
    Case("removed by ctl", silently("ctl:ruleRemoveById=1") + BLOCK, "return 1", "1 blocked", ""),
    Case(
        "a miss keeps MATCHED_VAR",
        rule(5, "ARGS:b", "2", "pass,nolog") + BLOCK + script_rule("id:2,phase:2,pass"),
        'say((m.getvar("MATCHED_VAR")))',
        "<2><2>",
    ),
    Case(
        "each call has a new VM",
        BLOCK + script_rule("id:2,phase:2,pass"),
        "n = (n or 0) + 1 say(n) say(string.extra) string.extra = 1 say(require('lib').next())",
        "<1><nil><1><1><nil><1>",
        top='package.path = "{here}/?.lua"',
        files={"lib.lua": "local n = 0 return { next = function() n = n + 1 return n end }"},
    ),
    Case(
        "starts a chain",
        script_rule("id:1,phase:2,deny,chain") + link("ARGS:a", "@streq 1"),
        "return 1",
        None,
        "1 blocked",
    ),
    Case(
        "starts a chain that fails",
        script_rule("id:1,phase:2,deny,chain") + link("ARGS:a", "@streq 2"),
        "say(1) return 1",
        None,
        "<1>",
    ),
    Case(
        "ends a chain",
        rule(1, "ARGS:b", "2", "deny,chain") + script_rule("t:none"),
        'return m.getvar("MATCHED_VAR") == "2" and 1',
        None,
        "1 blocked",
    ),
    Case("fails a chain", always(1, "deny,chain") + script_rule("t:none"), "say(1)", None, "<1>"),
    Case("exec", rule(1, "ARGS", "@rx .", f"pass,{EXEC}"), "say(name)", "1 <nil>", "1 <nil><nil>"),
    Case("exec without a match", rule(1, "ARGS", "@rx z", f"pass,{EXEC}"), "say(1)", ""),
    Case("exec in SecAction", f'SecAction "id:1,phase:1,pass,nolog,{EXEC}"\n', "say(1)", "<1>"),
    Case("exec that fails", always(1, f"deny,{EXEC}"), "error('x')", "1 blocked"),
    Case(
        "exec in a chain that fails",
        always(1, f"deny,{EXEC},chain") + link("ARGS:a", "@streq 2"),
        "say(1)",
        "",
        "<1>",
    ),
    Case(
        "exec and setvar",
        always(1, f"pass,nolog,{EXEC},setvar:tx.n=1"),
        'say((m.getvar("tx.n")))',
        "<1>",
        "<nil>",
    ),
    Case(
        "exec sets a score",
        always(1, f"pass,nolog,{EXEC}") + rule(2, "TX:score", "@ge 5", "deny"),
        'm.setvar("tx.score", 5)',
        "2 blocked",
    ),
    Case("inspects values", rule(1, "ARGS", INSPECT), "say(name)", "<1><2><nil>", "<1><2><>"),
    Case(
        "inspects after transformations",
        rule(1, "ARGS:a", INSPECT, "deny,t:hexEncode"),
        "say(name) return 1",
        "1 blocked <31>",
    ),
    Case(
        "inspects a NUL",
        rule(1, "ARGS", INSPECT),
        "say(#name)",
        "<3>",
        "<1>",
        request=get(b"/?a=x%00y"),
    ),
    Case("negated", rule(1, "ARGS:a", "!" + INSPECT, "deny"), "", "1 blocked"),
    Case(
        "negated, with an error",
        rule(1, "ARGS", "!" + INSPECT),
        "say(name) error('x')",
        "1 <1><2><nil>",
        "<1>",
    ),
    Case(
        "an error after a match",
        rule(1, "ARGS", INSPECT),
        "say(name) return assert(name == '1') and 1",
        "1 <1><2><nil>",
        "1 <1><2>",
    ),
    Case(
        "inspects in a chain",
        rule(1, "ARGS:a", "1", "deny,chain") + link("ARGS:b", INSPECT),
        'say(m.getvar("MATCHED_VAR") .. name) return 1',
        "1 blocked <12>",
    ),
    Case("an unsaved upload", rule(1, "FILES_TMPNAMES", INSPECT), "return 1", "", request=UPLOAD),
    Case(
        "a saved upload",
        "SecTmpSaveUploadedFiles On\nSecUploadDir {here}\n"
        + rule(1, "FILES_TMPNAMES", INSPECT, "deny"),
        READ_UPLOAD,
        f"1 blocked {UPLOAD_READ}",
        request=UPLOAD,
    ),
    Case(
        "a file beside the script",
        BLOCK,
        'for word in io.lines("{here}/words") do say(word) end',
        "<one><two>",
        files={"words": "one\ntwo\n"},
    ),
    Case("the runtime", BLOCK, "say(_VERSION) say(4 / 2)", "<Lua 5.3><2.0>", "<Lua 5.1><2>"),
    Case("m as a module", BLOCK, 'say((pcall(require, "m")))', "<false>", "<true>"),
    Case(
        "md5",
        BLOCK,
        'say(md5.sumhexa("a\\0b")) say(#md5.sum(12)) say(md5.sum(""):byte())',
        None,
        "<70350f6027bce3713f6b76473084309b><16><212>",
        top='md5 = require "md5"',
    ),
]
cases = pytest.mark.parametrize(
    ("case", "dialect"),
    [
        pytest.param(case, dialect, id=f"{case.name}-{dialect}")
        for case in CASES
        for dialect in ("v3", "v2")
        if case.expected(dialect) is not None
    ],
)


def told(seen):
    return " ".join(filter(None, [*seen.rules, "blocked" * seen.blocked, seen.out.decode()]))


@cases
def test_native_engine(case, dialect, folder):
    assert told(native(case.write(folder), dialect)(case.request)) == case.expected(dialect)


@cases
def test_real_engine(case, dialect, folder):
    with real(case.write(folder), dialect) as see:
        assert told(see(case.request)) == case.expected(dialect)


def test_the_starter_script_decides_as_under_apache(folder):
    starter = PROJECT / "rules/lua/modsecurity"
    files = {"signed-links.lua": (starter / "signed-links.lua").read_text()}
    path = write_rules(folder, (starter / "signed-links.conf").read_text(), files=files)

    def signed(expires):
        digest = md5(b"/downloads/a:%d:change-me" % expires).hexdigest()
        return get(b"/downloads/a?expires=%d&signature=%s" % (expires, digest.encode()))

    forged = get(b"/x/..%2fdownloads/a?expires=9999999999&signature=0")
    requests = [signed(2**33), signed(1), forged, get(b"/downloads/a"), get(b"/")]
    with real(path, "v2") as see:
        verdicts = [see(each).blocked for each in requests]
    assert verdicts == [False, True, True, True, False]
    assert [seen.blocked for seen in map(native(path, "v2"), requests)] == verdicts
