import pytest

from tests.engines.lua.nginx.codecs.inputs import (
    ATTEMPT,
    for_each,
    for_odd_values,
    lua_value,
    random_texts,
)

SUBJECTS = ["", "a", "ab", "aab ba", "A,b,,c,,", "ab\nAB\n", ",é,", "b\0a"]
PATTERNS = [
    *("", "a", "a*", r"\b", "$", "^", ",", ",?", "(,)", "(a)|(b)", "(a)(x)?(b)", "(x)?,", "."),
    *("(?<n>a)(?<m>x)?", "^.+$", r"\w+?", "(?=a)", r"a\Kb", "a b # note"),
]
OLD_PATTERNS = [
    *(r"[\w-.]+", r"[\d-a]+", r"[a\s-\w]+", "[[:digit:]-z]+", r"[\pN-y]+", r"[\w-]+", r"\i\y"),
    *(r"[\B\R\X\z]+", "a{,2}", "a{1, 2}", r"\xg", r"\8", r"[\8]", r"a\C", "a\0b", r"\Q[\w-.]\E"),
    *(r"(?#[)\i", "(?x) #[\n\\i"),
]
EVERY_FUNCTION = """
show(ngx.re.find(subject, text, letters))
show(ngx.re.match(subject, text, letters))
show(ngx.re.sub(subject, text, "<$0|$1|${2}>", letters))
show(ngx.re.gsub(subject, text, "-", letters))
show(ngx.re.gsub(subject, text, function(found) show(found) return #found[0] end, letters))
show(require("ngx.re").split(subject, text, letters))
local each = ngx.re.gmatch(subject, text, letters)
for _ = 1, 12 do show(each()) end
"""
SYNTAX = [
    *"aab-.^$*+?|()()[[]]{},:# 18",
    *("\\" + letter for letter in "wdsbBiyAzxQE-]\\18Rh0ue"),
    *(r"\x41", r"\pL", r"\cA", "(?:", "(?i)", "(?=", "(?!", "(?<=", "(?>", "(?#", "[^"),
    *("[:alpha:]", "{2}", "{1,2}", "{,2}"),
]


def on_subjects(patterns, body, subjects=SUBJECTS):
    return for_each(patterns, f"for _, subject in ipairs({lua_value(subjects)}) do {body} end")


@pytest.mark.parametrize("letters", ["", "jo", "o", "j", "a", "ajo", "i", "m", "s", "u", "uj", "x"])
def test_every_function_with_an_option(twins, letters):
    twins.agree(f"local letters = '{letters}' {on_subjects(PATTERNS, EVERY_FUNCTION)}")


def test_the_longest_match(twins, backend):
    if backend == "wheel":
        assert twins.ours("show(ngx.re.find('abc', 'a|abc', 'd'))").body == b"1 1\n"
        assert "lacks ngx.re's option d" in twins.server.vm.access.warnings.take()[-1]
        return
    patterns = ["a|ab|aab", "(a)(b)?", "(?<n>a+?)", r"(a)\1", "x"]
    body = "show(ngx.re.match(subject, text, 'd')) show(ngx.re.gsub(subject, text, '$0$1', 'do'))"
    twins.agree(on_subjects(patterns, body))


def test_javascript_duplicate_names_and_unchecked_text(twins):
    twins.agree(
        on_subjects(
            [r"\u0061", "[^]", "a[]", r"(x)?\1a", r"\x6"], "show(ngx.re.match(subject, text, 'J'))"
        )
    )
    names = ["(?<n>a)|(?<n>b)", "(?<n>a)(?P<m>x)?(?'n'b)", "(?J)(?<n>a)(?<n>x)?"]
    twins.agree(on_subjects(names, "show(ngx.re.match(subject, text, 'D'))"))
    twins.agree(on_subjects(names[2:], "show(ngx.re.match(subject, text))"))
    twins.agree(on_subjects(["..", r"\w+"], "show(ngx.re.match(subject, text, 'U'))"))


def test_positions_groups_and_result_tables(twins):
    body = """
    for _, pos in ipairs { -1, 0, 1, 2, 2.5, 3, 7, 8, 100 } do
        local a, b, c = { pos = pos }, { pos = pos }, { pos = math.ceil(pos) }
        show(ngx.re.find(subject, text, "ujo", a)) show(ngx.re.match(subject, text, nil, b))
        if pos > 0 then show(require("ngx.re").split(subject, text, "", c)) end
        show(a, b, c)
    end
    for nth = -1, 4 do show(ngx.re.find(subject, text, "o", nil, nth)) end
    for most = -1, 4 do
        show(require("ngx.re").split(subject, text, "o", nil, most, { 1, 2, 3, 4, 5, 6 }))
    end
    local kept, context = { 1, 2, 3, 4, old = true }, {}
    show(ngx.re.match(subject, text, "", context, kept) == kept, kept, context)
    """
    twins.agree(on_subjects(PATTERNS, body))


def test_templates(twins):
    templates = random_texts([*"$$${}012a_", "$1", "${2}", "$10"], 1000, 5)
    twins.agree(for_each(templates, "show(ngx.re.gsub('xaby', '(a)(c)?(b)', text))"))


def test_many_groups(twins):
    twins.agree("show(ngx.re.match(('ab'):rep(60), ('(a)(b)'):rep(50) .. '(c)?', 'jo'))")


def test_calls_within_calls(twins):
    twins.agree("""
    show(ngx.re.gsub("ab cd", [[\\w+]], function(word)
        return ngx.re.gsub(word[0], "(.)", "$1$1", "o")
            .. ngx.re.gsub("x", ".", function() return nil end)
    end, "o"))
    for outer in ngx.re.gmatch("abc", ".") do
        for inner in ngx.re.gmatch("123", "(.)") do
            show(outer, inner)
            if inner[1] == "2" then break end
        end
        collectgarbage()
    end
    """)


def test_more_patterns_than_the_caches_hold(twins):
    twins.agree("""
    local each = ngx.re.gmatch("abc", ".", "jo")
    for n = 1, 2200 do
        local pattern = "<" .. n % 1100 .. ">"
        show(ngx.re.find("<7><1099>", pattern, "o"), ngx.re.sub("<7><1099>", pattern, "", "o"))
        if n % 1000 == 0 then collectgarbage() show(each()) end
    end
    """)


def test_odd_arguments(twins):
    twins.agree(
        f"{ATTEMPT} attempt(ngx.re.find, 'a', 'a', 'iz') attempt(ngx.re.gsub, 'a', 'a', '', 'g')"
    )
    twins.agree(f"{ATTEMPT} attempt(require('ngx.re').opt, 'other', 1)")
    twins.agree(f"{ATTEMPT} attempt(require('ngx.re').split, 'a', 'a', '', nil, 0, 1)")
    twins.agree("show(ngx.re.match(nil, '.+'), ngx.re.find(12, '2'), ngx.re.sub(true, 'r', 5))")
    twins.agree("show(ngx.re.sub('a', 'a', nil), ngx.re.sub('a', 'a', function() return nil end))")
    # OpenResty's own wording is whatever its Lua stumbles over.
    for call in (
        "find, 'a', value",
        "gmatch, 'a', value",
        "sub, 'a', value, ''",
        "match, 'a', 'a', '', value",
    ):
        twins.agree(for_odd_values(f"show((pcall(ngx.re.{call})))"))


def test_patterns_that_do_not_compile(twins):
    patterns = ["(a", "*a", "[a", "[z-a]", "a\\", "(" + "x" * 200, "(a\0)"]
    body = """
    show(ngx.re.find("a", text)) show(ngx.re.match("a", text, "jo")) show(ngx.re.gmatch("a", text))
    show(ngx.re.gsub("a", text, "")) show(require("ngx.re").split("a", text))
    """
    # Later versions of PCRE2 point one character further.
    without_place = 'local show = function(...) show((select(-1, ...):gsub(" at \\".*", ""))) end'
    twins.agree(without_place + for_each(patterns, body))


@pytest.mark.parametrize("pattern", OLD_PATTERNS)
def test_what_only_the_old_pcre_reads_so(twins, pattern):
    subjects = ["a-1.z iy", "BRXz8", "a{,2}", "a{1, 2}", "\0g", "ab", r"[\w-.]"]
    shown = twins.agree(on_subjects([pattern], "show(ngx.re.find(subject, text))", subjects))
    assert b"failed" not in shown
    assert set(shown.split()) != {b"nil"}


def test_random_patterns(twins):
    body = "local found, cause = ngx.re.match(subject, text) show(text, found, cause ~= nil)"
    subjects = ["aab-1 i8", "A{,2}y\n[:]", "b\0.#"]
    twins.agree(on_subjects(random_texts(SYNTAX, 4000, 6), body, subjects))


def test_a_match_that_starts_in_a_lookaround(twins, backend):
    code = r"show(ngx.re.match('ab', [[(?<=\Ka)b]]))"
    if backend == "wheel":
        assert b"not allowed in lookarounds" in twins.ours(code).body
    else:
        twins.agree(code)


@pytest.mark.parametrize(
    ("call", "code", "warning"),
    [
        ("('a'):rep(40) .. 'b', '^(a|a?)+$', 'jo'", -8, "hit PCRE's match limit"),
        ("('ab'):rep(20000), '^(a|b)*$', 'j'", -27, "ran out of JIT stack"),
        ("'a\\255', 'a', 'u'", -10, "met text that is not UTF-8"),
    ],
)
def test_a_match_that_fails_is_an_error_and_a_warning(twins, call, code, warning):
    twins.server.vm.access.warnings.take()
    assert twins.agree(f"show(ngx.re.match({call}))") == b'nil "pcre_exec() failed: %d"\n' % code
    (said,) = twins.server.vm.access.warnings.take()
    assert warning in said
