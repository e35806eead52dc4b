import pytest

from wafsim.engines.native import regex
from wafsim.engines.native.pattern_tree import UnknownSyntaxError, parse_pattern
from wafsim.workflows.slow_rules.structure import shortest_sample, structure_of


def sample(pattern):
    return [bytes(sorted(each)) for each in shortest_sample(structure_of(pattern, regex.DOTALL))]


@pytest.mark.parametrize(
    ("pattern", "sets"),
    [
        (rb"a(?i:b)C", [b"a", b"Bb", b"C"]),
        (rb"(?:(?i)a)b(?i)c(?-i)d", [b"Aa", b"b", b"Cc", b"d"]),
        (rb"(?i)[^\x00-\x60b-\xff]|xy", [b""]),
        (rb"[[:digit:]]\cA\101", [b"0123456789", b"\1", b"A"]),
        (rb"\Q(a+\E{2}", [b"(", b"a", b"+", b"+"]),
        (rb"(?x) a + [ ] # b)", [b"a", b" "]),
        (rb"(a)(?<n>b)\1\k<n>\g{-1}(?1)", [b"a", b"b", b"a", b"b", b"b", b"a"]),
        (rb"(?(DEFINE)(?<d>x))(?&d)(?#y)(*COMMIT)", [b"x"]),
        (rb"(?1)-(z)", [b"z", b"-", b"z"]),
    ],
)
def test_sets_are_as_pcre2_reads_them(pattern, sets):
    assert sample(pattern) == sets


@pytest.mark.parametrize("pattern", [rb"[[:digit:]]", rb"\Qa\E", rb"(?x)a", rb"(a)(?1)", rb"\pL"])
def test_the_prefilter_still_refuses_what_only_this_reader_knows(pattern):
    assert sample(pattern)
    with pytest.raises(UnknownSyntaxError):
        parse_pattern(pattern)
