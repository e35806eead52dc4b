import pytest

from tests.engines.harness import SETTINGS, get, real
from tests.engines.scenarios.parts import rule
from tests.workflows.linting.support import found, linted, message

# An operator, its transformations, and a query that matches if any does.
IMPOSSIBLE = [
    ("@rx SELECT", "lowercase", b"SELECT"),
    (r"@rx ^(?:GET|\x50ost)$", "lowercase", b"GET"),
    ("@rx a[A-Z]+", "urlDecode lowercase trim", b"aB"),
    ("@rx (?i:a)B", "lowercase", b"aB"),
    ("@rx (?i)a(?-i)B", "lowercase", b"aB"),
    ("@rx a(?=B)", "lowercase", b"aB"),
    ("@rx [[:upper:]]", "cmdLine", b"B"),
    ("@rx 6A", "hexEncode", b"j"),
    (r"@rx union\s+all", "removeWhitespace", b"union+all"),
    (r"@rx a\tb", "compressWhitespace", b"a%09b"),
    (r"@rx a\x00", "removeNulls lowercase", b"a%00"),
    ("@rx a;b", "cmdLine", b"a%3Bb"),
    ("@rx x", "length", b"x"),
    ("@streq POST", "lowercase", b"POST"),
    ("@contains Admin%{tx.rest}", "lowercase", b"Admin"),
    ("@beginsWith /Admin", "lowercase normalizePath", b"/Admin"),
    ("@endsWith .PHP", "lowercase", b"a.PHP"),
    ("@containsWord OR", "lowercase", b"OR"),
    ("@within GET POST", "lowercase", b"GET"),
    ("@pm a;b c,d", "cmdLine", b"c,d"),
]
POSSIBLE = [
    ("@rx (?i)SELECT", "lowercase", b"SELECT"),
    ("@rx (?i:SEL)ect", "lowercase", b"SELECT"),
    ("@rx UNION|select", "lowercase", b"SELECT"),
    ("@rx ^[A-Za-z]+X?Y*$", "lowercase", b"A"),
    (r"@rx \S\W\D\B.", "lowercase", b"A-AB"),
    ("@rx a(?!B)[^A-Z]", "lowercase", b"ab"),
    ("@rx (?<Name>a)(?#No)", "lowercase", b"a"),
    (r"@rx (?|(A)|(b))\1", "lowercase", b"bb"),
    ("@rx (b)?a(?(1)C)", "lowercase", b"a"),
    ("@rx a(*ACCEPT)B", "lowercase", b"a"),
    ("@rx A", "lowercase urlDecode", b"%2541"),
    ("@rx A", "lowercase none", b"A"),
    ("@rx A", "lowercase base64Encode", b"%00"),
    ("@rx a b", "removeWhitespace replaceComments", b"a/**/b"),
    (r"@rx a\s*b", "removeWhitespace", b"a+b"),
    ("@contains a%{TX.UNSET}", "lowercase", b"A"),
    ("@within GET post", "lowercase", b"POST"),
    ("@pm SELECT", "lowercase", b"SELECT"),
]


@pytest.mark.parametrize("dialect", ["v3", "v2"])
def test_patterns_are_reported_just_where_the_real_engine_finds_nothing(dialect):
    cases = list(enumerate(IMPOSSIBLE + POSSIBLE, 1))
    text = "".join(
        rule(n, f"ARGS:a{n}", operator, "pass," + ",".join(f"t:{t}" for t in steps.split()))
        for n, (operator, steps, _) in cases
    )
    reported = [int(each.rule) for each in linted(text, dialect).findings]
    assert reported == [n for n, _ in cases[: len(IMPOSSIBLE)]]
    query = b"&".join(b"a%d=%s" % (n, value) for n, (*_, value) in cases)
    with real(SETTINGS + text, dialect) as see:
        assert see(get(b"/?" + query)).rules == [str(n) for n, _ in cases[len(IMPOSSIBLE) :]]


def test_multimatch_also_tests_the_value_as_it_came():
    assert found(rule(1, "ARGS", "A", "pass,t:lowercase,multiMatch")) == []


def test_inherited_transformations_count_unless_the_rule_clears_them():
    default = 'SecDefaultAction "phase:2,pass,log,t:lowercase"\n'
    assert "t:lowercase, from SecDefaultAction" in message(default + rule(1, "ARGS", "A"))
    assert found(default + rule(1, "ARGS", "A", "pass,t:none")) == []


def test_the_message_names_the_byte_and_what_took_it():
    assert message(rule(1, "ARGS", "!@streq a b", "pass,t:removeWhitespace,t:lowercase")) == (
        "!@streq matches every value: it needs a space, and t:removeWhitespace leaves none."
    )


def test_a_list_is_impossible_only_if_every_phrase_is():
    text = rule(1, "ARGS", "@pmFromFile list", "pass,t:removeWhitespace")
    assert found(text, files={"list": b"# c\na b\nc d\n"}) == ["impossible-pattern 1"]
    assert found(text, files={"list": b"a b\nc\n"}) == []
