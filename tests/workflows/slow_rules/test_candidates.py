"""The inputs that are proposed for timing."""

import re

import pytest

from tests.workflows.slow_rules.support import speller_of
from wafsim.engines.native import regex
from wafsim.seclang.dialect import V2, V3
from wafsim.workflows.slow_rules import ambiguity
from wafsim.workflows.slow_rules.candidates import Candidates
from wafsim.workflows.slow_rules.structure import structure_of

PLAIN = speller_of()


def candidates_of(pattern, speller=PLAIN, dialect=V3, stops_at_match=True):
    return Candidates(structure_of(pattern, regex.line_flags(dialect)), speller, stops_at_match)


def proposes(candidates, shape):
    return any(re.fullmatch(shape, each.prefix + each.pump * 3) for each in candidates)


@pytest.mark.parametrize(
    ("pattern", "shape"),
    [
        (rb"key(?:ab)+c", rb"key[ab]{6,}"),
        (rb"<script[^>]*>", rb"(<script[^>]+){3}"),
        (rb"\bon[a-z ]+=", rb"([a-z ]*\bon[a-z ]+){3}"),
        (rb"\Aid=\d+[0-5]+;", rb"id=\d?[0-5]{3,}"),
        (rb"\Ax.*foo.*bar.*!", rb"x.?(.?foo.?bar.?){3}"),
        (rb"\A(?:[a-k]1|[k-z]1)+!", rb".{0,2}(k1|1k){3}"),
        (rb"\Aq(?:(?!.*--)\w)*;", rb"q\w{3,}"),
        (rb"(?<=token=)(?:a|aa)+&", rb"token=a{3,}"),
        (rb"\A(?=key)(?:\w|[0-4])+;", rb"key\w+"),
        (rb"\A\d{40}:(?:x|xx)+;", rb"\d{40}:x{3,}"),
    ],
)
def test_the_input_that_makes_work_is_among_them(pattern, shape):
    assert proposes(candidates_of(pattern), shape)


def test_a_line_break_restarts_an_anchor_only_where_patterns_are_multiline():
    pattern, lines = rb"^ab[^!]*!", rb"(\n?ab[^!]*\n?){3}"
    assert proposes(candidates_of(pattern), lines)
    assert not proposes(candidates_of(pattern, dialect=V2), rb"(?s)(.*ab.*){3}")


def test_a_match_ends_the_starts_unless_the_operator_goes_on():
    pattern, restarts = rb"ab(?:\w*z)?", rb"(ab\w+){3}"
    assert proposes(candidates_of(pattern, stops_at_match=False), restarts)
    assert not proposes(candidates_of(pattern), restarts)


def test_only_bytes_that_the_transformations_leave_are_taken():
    found = candidates_of(rb"\A(?:[A-Z\s_]+)+!", speller_of("lowercase removeWhitespace"))
    assert {each.pump for each in found} <= {b"_", b"!"}


def test_the_required_byte_is_among_the_endings():
    endings = candidates_of(rb"a.*xyz(?:1|2)\d").required
    assert b"z" in endings
    assert any(re.fullmatch(rb"\Wz", each) for each in endings)


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    whole = candidates_of(rb"a.*b.*c")
    assert list(whole)
    assert whole.are_all
    monkeypatch.setattr(ambiguity, "_MOST_STEPS", 3)
    cut = candidates_of(rb"a.*b.*c")
    assert list(cut)
    assert not cut.are_all
