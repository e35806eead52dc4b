import calendar
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.files import ScriptFiles
from wafsim.engines.lua.vm import Vm
from wafsim.model.errors import WafsimError
from wafsim.model.lua_options import RUNTIMES

every_runtime = pytest.mark.parametrize("runtime", RUNTIMES)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    (tmp_path / "outside.lua").write_text("return 'secret'")
    (tmp_path / "waf/lists").mkdir(parents=True)
    (tmp_path / "waf/lists/words").write_text("one\ntwo\n")
    return tmp_path / "waf"


def run(home, code, runtime="luajit", mapping=(), **options):
    script = home / "script.lua"
    script.write_text(code)
    vm = Vm(runtime, FileAccess(ScriptFiles.around([script], mapping)), **options)
    return vm.load(script)(), vm.access


@every_runtime
def test_files_and_modules_under_the_script_s_directory_are_read(home, runtime):
    (home / "lists/init.lua").write_text("return { name = ... }")
    code = f"""local words = {{}}
    for word in io.lines "{home}/lists/words" do words[#words + 1] = word end
    return table.concat(words), io.open "lists/words":read "*l", require "lists".name,
        require "waf.lists".name, dofile "lists/init.lua".name"""
    values, access = run(home, code, runtime)
    assert values == (b"onetwo", b"one", b"lists", b"waf.lists", None)
    assert set(access.take_discoveries().snapshot) == {
        "script.lua",
        "lists/words",
        "lists/init.lua",
    }


@every_runtime
@pytest.mark.parametrize(
    "attempt",
    [
        'io.open "{outside}/secret.txt"',
        'io.open "../secret.txt"',
        'io.open "link"',
        'io.open "lists/words\\0/../../../secret.txt"',
        'io.open "pipe"',
        'io.lines "../secret.txt"',
        'io.input "../secret.txt"',
        'dofile "../outside.lua"',
        'loadfile "{outside}/outside.lua"',
        'require "outside"',
        '(function() package.path = "{outside}/?.lua" return require "outside" end)()',
    ],
)
def test_no_other_file_is(home, runtime, attempt):
    (home / "link").symlink_to(home.parent / "secret.txt")
    os.mkfifo(home / "pipe")
    code = f"local ok, got = pcall(function() return {attempt} end) return ok and got or false"
    assert run(home, code.format(outside=home.parent), runtime)[0] is False


def test_a_path_of_production_is_mapped_or_the_mapping_is_suggested(home, tmp_path):
    code = 'local file = io.open "/etc/nginx/waf/lists/words" return file and file:read "*l"'
    value, access = run(home, code)
    assert value is None
    assert "add --lua-map /etc/nginx/waf." in access.warnings.take()[0]
    assert run(home, code, mapping=["/etc/nginx/waf/"])[0] == b"one"
    (tmp_path / "other").mkdir()
    (tmp_path / "other/words").write_text("three")
    both = ["/etc/nginx/waf", f"/etc/nginx/waf/lists={tmp_path}/other"]
    assert run(home, code, mapping=both)[0] == b"three"
    with pytest.raises(WafsimError, match="no such directory"):
        run(home, code, mapping=[f"/etc={tmp_path}/none"])


@every_runtime
def test_writes_are_discarded_and_no_program_runs(home, runtime):
    code = f"""
    for _, mode in ipairs {{ "w", "a", "w+b", "r+" }} do
        local file = io.open("{home}/lists/words", mode)
        file:write "changed"
        file:close()
    end
    io.output "{home}/made"
    io.write "text"
    io.open("{home}/made", "w"):write "text":close()
    os.remove "{home}/lists/words"
    os.rename("{home}/lists/words", "{home}/made")
    os.execute "touch {home}/made"
    return io.popen "touch {home}/made", os.getenv "PATH", (pcall(os.exit))"""
    values, access = run(home, code, runtime)
    assert values == (None, None, False)
    assert (home / "lists/words").read_text() == "one\ntwo\n"
    assert not (home / "made").exists()
    said = " ".join(access.warnings.take())
    assert all(name in said for name in ("os.execute", "io.popen", "os.exit"))


@every_runtime
def test_a_file_opened_for_update_is_read_and_stays_as_it_is(home, runtime):
    code = """local appended, updated = io.open("lists/words", "a+"), io.open("lists/words", "r+")
    return appended:read "*l", updated:write "x":read "*l", io.open("none", "a+"):read "*l",
        (io.open("none", "r+"))"""
    assert run(home, code, runtime)[0] == (b"one", b"one", None, None)
    assert (home / "lists/words").read_text() == "one\ntwo\n"


def test_a_script_cannot_use_up_the_process_s_handles(home):
    code = """for _ = 1, 500 do assert(io.open "lists/words") end
    local kept = {}
    repeat local file, cause = io.open "lists/words"
        kept[#kept + 1] = file
        if cause then return #kept, cause end
    until false"""
    (count, cause), _ = run(home, code)
    assert 100 <= count <= 120
    assert cause == b"lists/words: Too many open files"


@every_runtime
def test_nothing_that_a_script_can_reach_leaves_the_sandbox(home, runtime):
    script = home / "script.lua"
    script.write_text("""local found, seen = {}, {}
    local function walk(value)
        if value == nil or value ~= value or seen[value] then return end
        seen[value], found[#found + 1] = true, value
        walk(getmetatable(value))
        if type(value) == "function" and getfenv then walk(getfenv(value)) end
        if type(value) == "table" then for k, v in next, value do walk(k) walk(v) end end
    end
    walk(_G) walk(io.open "lists/words") walk(select(2, pcall(io.open, {})))
    for level = 0, 9 do
        walk(debug.getinfo(level, "f"))
        if getfenv then walk(select(2, pcall(getfenv, level))) end
    end
    return found""")
    vm = Vm(runtime, FileAccess(ScriptFiles.around([script])))
    check = vm.lua.execute(b"""return function(found, host)
        local real, forbidden = host.pristine, { [host] = "host", [host.pristine] = "libraries" }
        for _, library in ipairs { "io", "os", "debug", "package" } do
            for name, value in pairs(real[library]) do forbidden[value] = library .. "." .. name end
        end
        for _, name in ipairs { "require", "dofile", "loadfile", "load", "loadstring", "print" } do
            forbidden[real[name] or {}] = name
        end
        for name, value in pairs(host.python) do forbidden[value] = name end
        forbidden[host.ffi or {}] = "ffi"
        local names = {}
        for _, value in ipairs(found) do
            local is_object = type(value) == "userdata" and not real.io.type(value)
            local name = type(value) ~= "string" and forbidden[value] or nil
            names[#names + 1] = is_object and "object" or name
        end
        return table.concat(names, " "), #found
    end""")
    names, count = check(vm.load(script)(), vm.host)
    harmless = {b"os.clock", b"os.difftime", b"debug.traceback", b"package.loaded"}
    # In Lua 5.2, that is also a file's own `close`.
    assert set(names.split()) - {b"io.close"} == harmless
    assert count > 200


@every_runtime
def test_bytecode_is_refused(home, runtime):
    code = "return (loadstring or load)(string.dump(function() return 1 end))"
    assert run(home, code, runtime)[0] == (None, b"compiled Lua is not loaded; use the source")


@every_runtime
def test_modules_that_require_each_other_are_an_error(home, runtime):
    (home / "one.lua").write_text('require "two"')
    (home / "two.lua").write_text('require "one"')
    (ok, message), _ = run(home, 'return pcall(require, "one")', runtime)
    assert not ok
    assert b"loop" in message or b"overflow" in message


def test_ffi_needs_the_user_s_leave(home):
    code = "local wide = 1LL return pcall(function() return require 'ffi'.sizeof 'int' end)"
    (ok, message), _ = run(home, code)
    assert not ok
    assert b"--lua-allow-ffi" in message
    assert run(home, code, allow_ffi=True)[0] == (True, 4)


@given(st.integers(1900, 2400), st.integers(-5, 20), st.integers(-40, 70), st.integers(0, 30))
def test_dates_are_in_utc(tmp_path_factory, year, month, day, hour):
    code = f"return os.time {{ year = {year}, month = {month}, day = {day}, hour = {hour} }}"
    first = (year + (month - 1) // 12, (month - 1) % 12 + 1, 1, hour, 0, 0)
    assert (
        run(tmp_path_factory.getbasetemp(), code)[0] == calendar.timegm(first) + (day - 1) * 86400
    )


@pytest.mark.parametrize("start", [b"\xef\xbb\xbf", b"#!/usr/bin/lua", b"\xef\xbb\xbf#!lua"])
@every_runtime
def test_a_script_as_editors_save_it_keeps_its_line_numbers(home, runtime, start):
    script = home / "script.lua"
    script.write_bytes(start + b"\r\n\r\nreturn debug.getinfo(1, 'l').currentline\r\n")
    assert Vm(runtime, FileAccess(ScriptFiles.around([script]))).load(script)() == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"local a\nif a then\n  b = = 1", r"script.lua:3: unexpected symbol near '='"),
        (b"if a then", r"script.lua:1: 'end' expected"),
        ("return 1".encode("utf-16"), "this file is UTF-16"),
        (b"\x1f\x8b\x08", "this file is compressed"),
        (b"\x1bLJ\x02", "this file is compiled"),
    ],
)
def test_a_bad_script_gets_one_message(home, content, message):
    script = home / "script.lua"
    script.write_bytes(content)
    with pytest.raises(WafsimError, match=message):
        Vm("luajit", FileAccess(ScriptFiles.around([script]))).load(script)
