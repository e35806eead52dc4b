import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.engines.strategies import made_of, values
from wafsim.engines.native import regex
from wafsim.engines.native.fast.alphabet import kinds_of
from wafsim.engines.native.fast.chains import idle_steps
from wafsim.engines.native.fast.gates import gates_of
from wafsim.engines.native.fast.prefilter import SHORT, Prefilter
from wafsim.engines.native.transformations import TRIGGERS, transformation_table
from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import V2, V3

NO_LIMIT = 10_000_000

atoms = st.sampled_from(
    [
        *(b"a", b"abc", b"ABC", b"<", b"1", b"-", b" ", b".", b"]", b"{", b"\xe9", b"a{,2}"),
        *rb"\d \s \W \h \v \. \x3c \x{3c} \x \074 \0 \n \Qa<\E \1 \b ^ $ \z \K \R".split(),
        *rb"[<>] [^a] [^\w] [A-C] []<] [^]] [<-] [+-<] [\d<] [\x00-\x1f] [[:punct:]] [\\]".split(),
        *(b"(?i)", b"(?x) ", b"(?#<)", b"(?<!<)"),
    ]
)
quantifiers = st.sampled_from([b""] * 8 + b"? * + *? ++ {2} {0} {0,2} {2,}".split())
groups = st.sampled_from([b"(?:", b"(?:", b"(", b"(?i:", b"(?>", b"(?=", b"(?!", b"(?|"])


def sequences(items):
    return st.lists(st.builds(bytes.__add__, items, quantifiers), min_size=1, max_size=4).map(
        b"".join
    )


patterns = st.recursive(
    sequences(atoms),
    lambda inner: sequences(
        atoms
        | st.builds(
            lambda start, branches: start + b"|".join(branches) + b")",
            groups,
            st.lists(inner, min_size=1, max_size=3),
        )
    ),
    max_leaves=5,
)
subjects = made_of(*b"a abc ABC < > 1 - . ] { \\ a{,2} , \xe9 \xa0 \0".split(), b" ", b"\n")


def passes(gates, value):
    prefilter = Prefilter({1: gates})
    passed, lacking = prefilter.by_kinds(kinds_of(value))
    return bool(passed | prefilter.by_words(value.lower(), lacking))


@settings(max_examples=settings.default.max_examples * 3)
@given(patterns, st.lists(subjects, min_size=8, max_size=8), st.sampled_from((60, 1500, NO_LIMIT)))
def test_a_value_that_passes_no_gate_neither_matches_nor_reaches_the_limit(pattern, texts, limit):
    try:
        compiled = regex.Regex(pattern, regex.line_flags(V3), limit)
    except WafsimError:
        assume(False)
    gates = gates_of(pattern, limit, SHORT)
    for value in texts + [(text * SHORT)[:SHORT] for text in texts]:
        assert passes(gates, value) or compiled.search(value) is None


@pytest.mark.parametrize(
    ("pattern", "stopped", "let_through"),
    [
        (rb"(?i)s(?:elect\s+\w+|leep\()", b"sleepy election", b"SLEEP("),
        (rb"[<>]\w*=", b"a=b", b"<a="),
        (rb"(?:union)*select", b"neither", b"union"),
        (rb"\.\./", b"a.b/", b"a../"),
    ],
)
def test_gates_stop_what_lacks_the_words_or_the_bytes(pattern, stopped, let_through):
    gates = gates_of(pattern, NO_LIMIT, SHORT)
    assert passes(gates, let_through)
    assert not passes(gates, stopped)


@pytest.mark.parametrize("pattern", [rb"(a+)+<", rb"\w*\w*\w*\w*<", rb"a|<", rb"(?R)<", rb"\p{L}<"])
def test_no_gate_stands_behind_backtracking_or_unknown_syntax(pattern):
    assert gates_of(pattern, NO_LIMIT, SHORT) is None


def test_a_longer_value_allows_less_backtracking_before_a_gate():
    assert gates_of(rb"\w*\w*<", NO_LIMIT, SHORT)
    assert gates_of(rb"\w*\w*<", NO_LIMIT, 2**14) is None


@given(values | st.text("aB ,;.\t").map(str.encode))
def test_a_transformation_without_its_triggers_changes_nothing(value):
    for table in (transformation_table(V3), transformation_table(V2)):
        for name, triggers in TRIGGERS.items():
            bare = value.translate(None, triggers)
            assert table[name](bare) == bare, name
        assert all(table[name](value) == value for name in idle_steps(kinds_of(value)))
