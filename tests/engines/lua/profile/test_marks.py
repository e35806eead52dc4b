from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lupa.luajit21 import LuaRuntime

import wafsim
from wafsim.engines.lua.profile.marks import compiles, with_marks

RECORDER = b"""
local lines = {}
function string.wafsim_mark(line, ...) lines[#lines + 1] = line return ... end
function here() return lines[#lines] end
"""
HELPERS = b"""
function many(...) return ... end
function none() end
function count(...) return select("#", ...) end
object = { count = function(_, ...) return select("#", ...) end }
"""


def evaluate(source, marked):
    lua = LuaRuntime(encoding=None)
    lua.execute(RECORDER + HELPERS)
    return lua.execute(with_marks(source, lambda line: line).source if marked else source)


@pytest.mark.parametrize(
    "source",
    [
        b"return count(many(1, nil, nil)), count((many(1, 2))), count(none()), count()",
        b"return count(\n1,\nmany(2, 3)\n), count\n'text', count\n{\n1 }, object:count(\n--\n)",
        b"local a = 1;(function() a = 2 end)() return(a)",
        b"n = 0 for i = 1, 5 do if i == 2 then goto z end local d = i n = n + d ::z:: end return n",
        b"for i = 1, 3 do end for _, v in ipairs{7} do return v end",
        b"local n = 0 repeat local done = n > 2 n = n + 1 until done return n",
        b"local n = 0 while(n < 9)do n = n + 1 if(n > 4)then break end end return n",
        b"function down(n) if n == 0 then return 7 end return down(n - 1) end return down(1e6)",
        b"return('a'):rep(2):upper(), #many'abc', -many(2)^2, not many(false), 1 .. many(2)",
        b"local s = 'caf\xe9 \\\r\n' --[[ \x00 \xff ]]\r\nreturn s, tostring(1LL), here and 1",
        b"-- only a comment",
        b"a = function(n) return n < 1 or b(n) end function b(n) return c(n - 1) end "
        b"function c(n) if n < 1 then return 7 end return ({b})[1](n) end return a(1e6)",
        b"local x = false " + b"or many(false) " * 3000 + b"or 5 return x",
        b"return debug.getinfo(1, 'l').currentline,\r\n\r\n debug.getinfo(1, 'l').currentline",
    ],
    ids=range(14),
)
def test_marks_change_no_result(source):
    assert evaluate(source, marked=True) == evaluate(source, marked=False)


EXPRESSIONS = st.recursive(
    st.sampled_from(["1", "nil", "'s'", "none()", "...", "many 'x'", "count {}"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "many({0},{2}{1})",
                "count({2}{0}, {1}{2})",
                "object{2}:count({0})",
                "({0})",
                "{0} or{2}({1})",
                "#{{{0},{2}{1}}}",
                "(function(...){2}if {0} then return {1} end end)(3, 4)",
            ]
        ),
        inner,
        inner,
        st.sampled_from([" ", "\n", "\r\n", " --)\n", "--[[ ( ]]"]),
    ),
)


@given(EXPRESSIONS)
def test_marks_keep_the_number_and_values_of_any_expression(expression):
    source = f"return count({expression}), {expression}".encode()
    assert evaluate(source, marked=True) == evaluate(source, marked=False)


def test_a_call_sees_its_own_line():
    source = b"""local function other()
        return 1
    end
    local first = here(other())
    local second = other() and
        here(other(),
            other())
    if not first then elseif
        here() ~= 9 then error 'wrong' end
    local function last() return here() end
    return first, second, last()"""
    assert evaluate(source, marked=True) == (4, 6, 10)


def test_a_call_without_arguments_sees_its_own_line_after_its_callee_ran():
    source = b"local function pick()\nreturn here\nend\nreturn pick()()"
    assert evaluate(source, marked=True) == 4


def test_guards_tell_which_calls_lead_into_a_branch():
    source = b"""local ok = test()
    if not ok then one()
    elseif a() and
        (b() ~= nil or c() > 1 or not d()) then
        if e() then two(function()
            three() end)
        else four() end
    else five() end
    six()"""
    guards = with_marks(source, lambda line: line).outline.guards
    found = {line: (sorted(guard.matching), guard.failing) for line, guard in guards.items()}
    assert found[2] == ([], 1)
    assert (found[7], found[8]) == (([], 5), ([], None))
    assert sorted(guards[7].outer.matching) == [3, 4]
    assert not {6, 9} & set(found)


def test_all_of_the_package_s_own_lua_can_be_marked():
    files = list(Path(wafsim.__file__).parent.rglob("*.lua"))
    assert len(files) > 20
    for file in files:
        assert compiles(with_marks(file.read_bytes(), lambda line: line).source), file
