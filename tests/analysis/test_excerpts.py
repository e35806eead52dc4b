import pytest

from wafsim.analysis.excerpts import Excerpt, Masking


def test_a_match_has_its_context_and_marks_each_cut():
    value = b"a" * 40 + b"<\x1b\xff>" + b"z" * 40
    found = Masking().excerpt(b"ARGS:q", value, (40, 44), context=2)
    assert found == Excerpt("...aa", "<\\x1b\\xff>", "zz...")
    assert Masking().excerpt(b"ARGS:q", value, longest=3) == Excerpt("", "aaa", "...")


@pytest.mark.parametrize(
    "variable",
    [
        b"ARGS:password",
        b"ARGS:json.user.pin",
        b"ARGS:declared",
        b"REQUEST_COOKIES:theme",
        b"REQUEST_HEADERS:Authorization",
        b"header:cookie",
        b"body#/user/password",
        b"query.declared#",
        b"query.limit#",
    ],
)
def test_a_secret_variable_is_hidden_unless_asked_for(variable):
    assert Masking(False, ["declared"]).excerpt(variable, b"xy") == Excerpt("", "***", "", True)
    assert Masking(True, ["declared"]).excerpt(variable, b"xy") == Excerpt("", "xy", "")


@pytest.mark.parametrize("prefix", [b"ARGS_NAMES:", b"body#/"])
def test_a_secret_inside_a_name_is_masked(prefix):
    name = prefix + b'{"user":"ann","password":"hunter2"}'
    assert "hunter2" not in Masking().name(name)
    assert Masking(True).name(name) == name.decode()
    assert Masking().name(prefix + b"password") == prefix.decode() + "password"


@pytest.mark.parametrize("variable", [b"ARGS_NAMES:password", b"ARGS:limit"])
def test_names_and_plain_fields_are_shown(variable):
    assert Masking().excerpt(variable, b"xy").matched == "xy"


@pytest.mark.parametrize(
    "value",
    [
        b"/a?token=hunter2&q=evil",
        b'{"password": "hun\\"ter2", "q": "evil"}',
        b"<pwd>hunter2</pwd><q>evil</q>",
        b'name="secret"\r\n\r\nhunter2\r\nevil',
        b"http://bob:hunter2@h/evil",
    ],
)
def test_a_secret_field_beside_the_match_is_hidden(value):
    start = value.index(b"evil")
    found = Masking().excerpt(b"REQUEST_BODY", value, (start, start + 4))
    assert (found.matched, found.masked) == ("evil", True)
    assert "ter2" not in found.before
