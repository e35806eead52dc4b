"""Each function of `m`, against Debian's libmodsecurity and Apache."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from tests import needs
from tests.engines.harness import FORM, PARSERS, get, outcomes, post
from tests.engines.lua.modsecurity.servers import BLOCK, native, open_script, real, reporting
from tests.engines.scenarios.parts import silently
from tests.support import ENVIRONMENT
from wafsim.engines.lua.modsecurity.names import variable_named
from wafsim.seclang.dialect import V3
from wafsim.seclang.vocabulary import COLLECTIONS, SERVER_VARIABLES, TRANSFORMATIONS, VARIABLES

# Each call's results, whatever their number and bytes.
SHOWING = """
local lines = {}
local function shown(value)
    if type(value) ~= "table" then
        return (tostring(value):gsub("[^ -$&-~]", function(c) return "\\\\" .. c:byte() end))
    end
    local entries = {}
    for at, each in ipairs(value) do entries[at] = shown(each.name) .. "=" .. shown(each.value) end
    return "{" .. table.concat(entries, ",") .. "}"
end
local function show(label, succeeded, ...)
    lines[#lines + 1] = label .. " " .. (succeeded and select("#", ...) .. shown((...)) or "error")
end
function main()
%s
    m.setvar("tx.out", table.concat(lines, "\\n"))
end
"""
SETUP = PARSERS + silently("setvar:tx.n=5,setvar:tx.empty=%{tx.none},initcol:ip=a,setvar:ip.k=v")
REQUEST = post(FORM, b"p=3&a=4&d.e=5", b"/x/p.php?a=1&B=X%20%00y&e=")
NOT_COMPARED = {
    "v3": {"UNIQUE_ID": "derived from the request", "RESOURCE": "m.getvars gives an empty value"},
    "v2": {
        **dict.fromkeys(SERVER_VARIABLES, "only a live Apache has it"),
        **dict.fromkeys(("ENV", "RESPONSE_HEADERS_NAMES"), "Apache crashes on it"),
        **dict.fromkeys(("FULL_REQUEST", "FULL_REQUEST_LENGTH"), "Apache garbles it"),
        **dict.fromkeys(("DURATION", "UNIQUE_ID"), "new in every request"),
        **dict.fromkeys(("REMOTE_ADDR", "REMOTE_HOST", "REMOTE_PORT"), "the test's connection"),
        **dict.fromkeys(("SERVER_ADDR", "SERVER_PORT", "USERAGENT_IP"), "the test's connection"),
    },
}
ALL_VARIABLES = sorted(set(VARIABLES._spellings.values()))
both = pytest.mark.parametrize("dialect", ["v3", "v2"])


def agreed(folder, dialect, calls, request=REQUEST):
    """The lines on which both agree, by call."""
    body = "".join(f"show({n}, pcall(m.{call}))\n" for n, call in enumerate(calls))
    path = reporting(folder, SETUP + BLOCK, SHOWING.replace("%s", body))

    def results(see):
        lines = see(request).out.decode().split("\n")
        return dict(zip(calls, (line.partition(" ")[2] for line in lines), strict=True))

    with real(path, dialect) as see:
        expected = results(see)
    assert results(native(path, dialect)) == expected
    return expected


@both
def test_getvar(folder, dialect):
    names = ["ARGS.a", "args.b", "ARGS.e", "ARGS.none", "ARGS.d.e", "ARGS:a", "ARGS./a/", "ARGS."]
    names += ["REQUEST_HEADERS.host", "TX.N", "tx.empty", "TX", "IP.k", "SESSION.k", "request_uri"]
    if dialect == "v2":
        names += ["ARGS", "&ARGS", "ARGS_NAMES.a", "RULE.id", "REQUEST_URI.x", "NONE", "XML./a"]
    calls = [f'getvar, "{name}"' for name in names] + ["getvar", "getvar, {}"]
    found = agreed(folder, dialect, calls)
    assert found['getvar, "ARGS.e"'] == {"v3": "0nil", "v2": "1"}[dialect]


@both
def test_getvars(folder, dialect):
    names = ["ARGS.a", "ARGS.e", "ARGS.none", "ARGS_POST.a", "REQUEST_METHOD", "ARGS:b"]
    if dialect == "v2":
        names += ["ARGS", "ARGS_NAMES", "REQUEST_HEADERS", "TX", "tx.n", "IP.k", "NONE"]
    calls = [f'getvars, "{name}"{steps}' for name in names for steps in ("", ', {"hexEncode"}')]
    # ModSecurity 2 transforms stray memory in place of what follows a NUL.
    request = replace(REQUEST, uri=REQUEST.uri.replace(b"%00", b""))
    found = agreed(folder, dialect, [*calls, "getvars"], request)
    assert ("ARGS:a=31" in found[calls[1]]) == (dialect == "v2")


def test_xml_under_apache(folder):
    calls = ['getvar, "XML./r/a"', 'getvars, "XML./r/a"', 'getvar, "XML./r/["']
    found = agreed(folder, "v2", calls, post(b"text/xml", b"<r><a>1</a><a>2</a></r>"))
    assert found[calls[0]] == "11"


@both
@pytest.mark.parametrize("function", ["getvar", "getvars"])
def test_every_variable(folder, dialect, function):
    names = [
        name
        for name in ALL_VARIABLES
        if name not in NOT_COMPARED[dialect]
        and not name.startswith("TIME")
        and (dialect == "v2" or not variable_named(name, V3, function == "getvars").crashes_library)
    ]
    assert len(agreed(folder, dialect, [f'{function}, "{name}"' for name in names])) > 35


@both
def test_transformations(folder, dialect):
    names = [*sorted(TRANSFORMATIONS._spellings.values()), "normalisePath", "cmd_line", "LOWERCASE"]
    steps = [f'"{name}"' for name in dict.fromkeys([*names, "lowercased", "compress_whitespace"])]
    steps += ['{"lowercase", "hexEncode"}', '{"length", "none", "trim"}', '{"x", "length"}']
    steps += ["{}", "{1}", "{{}}", "true", "5", "nil"]
    calls = [f'getvar, "ARGS.v", {each}' for each in steps] + ['getvar, "ARGS.none", "length"']
    found = agreed(folder, dialect, calls, get(b"/?v=%20A/./b%2541%26lt;%20%20/*c*/%27"))
    assert found['getvar, "ARGS.v", "length"'] == "121"


@both
def test_setvar(folder, dialect):
    writes = [
        ("tx.a", '"text"'), ("TX.B", "7"), ("tx.c", "1.5"), ("tx.n", '"+2"'), ("tx.n", '"-9"'),
        ("tx.d", '"%{ARGS.p}"'), ("tx.k%{ARGS.p}", "1"), ("tx.e", '"a\\0b"'), ("!tx.a", "1"),
        ("ip.z", "1"), ("session.z", "1"), ("args.p", "9"), ("tx.f", "true"), ("tx.g.h", "1"),
        ("tx.i", '" x"'), ("tx.j", '""'),
    ]  # fmt: skip
    calls = []
    for at, (name, value) in enumerate(writes):
        read = name.lstrip("!").replace("%{ARGS.p}", "3")
        calls += [f'setvar, "{name}", {value}', f'getvar, "{read}" --[[{at}]]']
    found = agreed(folder, dialect, calls)
    assert found[calls[7]] == {"v3": "1+2", "v2": "17"}[dialect]


@both
@pytest.mark.parametrize("call", ['"tx.a"', '"a", 1', '"tx.a", 1, 2'])
def test_setvar_without_its_two_arguments(folder, dialect, call):
    script = f'function main() m.setvar({call}) m.setvar("tx.out", "went on") end'
    path = reporting(folder, BLOCK, script)
    with real(path, dialect) as see:
        # Apache's script ends there, and whatever lies on its stack decides the match.
        assert native(path, dialect)(REQUEST).out == see(REQUEST).out
        assert see(REQUEST).out == {"v3": b"went on", "v2": b""}[dialect]


@both
def test_log(folder, dialect):
    calls = ['log, 4, "text"', 'log, "9", 5', "log, 4", 'log, "x", "text"', "log, 4, {}"]
    assert list(agreed(folder, dialect, calls).values()) == ["0nil"] * 2 + ["error"] * 3


@both
def test_a_collection_outlives_the_request(folder, dialect):
    script = """function main()
        local visits = tonumber(m.getvar("IP.visits") or 0) + 1
        m.setvar("IP.visits", visits)
        return visits > 2 and "too many"
    end"""
    path = reporting(folder, silently("initcol:ip=a") + BLOCK, script)
    with real(path, dialect) as see:
        for each in (see, native(path, dialect), native(path, dialect, vm="reuse")):
            assert [each(get()).blocked for _ in range(4)] == [False, False, True, True]


_CRASHES = """
import json, os, resource, sys
from tests.engines.harness import get
from tests.engines.lua.modsecurity.servers import Heartbeat, library_session
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
session, crashed = library_session(sys.argv[1]), []
for function, name in json.load(sys.stdin):
    if not (child := os.fork()):
        session.run(get(f"/?f={function}&n={name}".encode()), Heartbeat())
        os._exit(0)
    crashed.append(os.waitpid(child, 0)[1] != 0)
print(json.dumps(crashed))
"""


def test_the_names_that_abort_the_library_are_known(folder):
    needs.libmodsecurity()
    names = [*ALL_VARIABLES, *(f"{name}.k" for name in sorted(COLLECTIONS)), "NONE", "ARGS:a.b"]
    asked = [(function, name) for function in ("getvar", "getvars") for name in names]
    script = 'function main() m[m.getvar("ARGS.f")](m.getvar("ARGS.n")) end'
    command = [sys.executable, "-c", _CRASHES, reporting(folder, BLOCK, script)]
    done = subprocess.run(
        command,
        input=json.dumps(asked),
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
        check=True,
    )
    predicted = {each: variable_named(each[1], V3, each[0] == "getvars") for each in asked}
    assert {each: variable.crashes_library for each, variable in predicted.items()} == dict(
        zip(asked, json.loads(done.stdout), strict=True)
    )


@pytest.mark.parametrize("runtime", ["lua5.1", "lua5.3"])
def test_a_whole_collection_is_given_with_a_warning(folder, runtime):
    script = """function main()
        local all = m.getvars("ARGS_GET")
        for _, each in ipairs(all) do assert(each.name == "ARGS_GET:k" .. each.value) end
        return #all == 9000 and 1
    end"""
    request = get(b"/?" + b"&".join(b"k%d=%d" % (n, n) for n in range(9000)))
    (outcome,) = outcomes(open_script(folder, script, runtime=runtime), [request])
    assert outcome.blocked
    (warning,) = outcome.warnings
    assert "3.0.9 aborts" in warning
    assert "ARGS_GET" in warning
