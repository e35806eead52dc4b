"""Real patterns on PCRE2. The clock stands still, so these are found by their steps."""

import pytest

from tests.workflows.slow_rules.support import BODY, BY_STEPS, subject_of
from wafsim.seclang.dialect import V2


def growth_of(*arguments, **options):
    outcome = BY_STEPS.examine(subject_of(*arguments, **options))
    assert outcome.gap is None
    return outcome.measurement and outcome.measurement.growth


@pytest.mark.parametrize(
    ("slow", "safe"),
    [
        (r"^([a-z]+[._-]?)+@example\.com$", r"^[a-z._-]+@example\.com$"),
        (r"(?i)^x(?:[a-m]|[G-Z])+0", r"^x(?:[a-m]|[G-Z])+0"),
        (r"\A(?=.*\d)(?:[a-z]+_?)+$", r"\A(?=.*\d)[a-z]+(?:_[a-z]+)*$"),
        (r"^(?:\d+,?+)+;", r"^(?:\d++,?)+;"),
        (
            r"\A(?<o>(?:a|a)(?&i)?)b(?(DEFINE)(?<i>:(?&o)))",
            r"\A(?<o>a(?&i)?)b(?(DEFINE)(?<i>:(?&o)))",
        ),
        (r"^(?:x?){28}x{28}$", r"^x{0,28}yx{28}$"),
    ],
)
def test_a_slow_pattern_is_told_from_a_similar_safe_one(slow, safe):
    assert (growth_of(slow), growth_of(safe)) == ("exponential", None)


def test_the_order_of_transformations_decides():
    assert growth_of(r"^(?:\s+)+x", "removeWhitespace urlDecode") == "exponential"
    assert growth_of(r"^(?:\s+)+x", "urlDecode removeWhitespace") is None


def test_the_target_decides():
    pattern = r"^(?:\n+)+x"
    assert growth_of(pattern, operator="verifyCC") == "exponential"
    assert growth_of(pattern, reach=BODY._replace(forbidden=b"\n")) is None
    assert growth_of(pattern, reach=BODY._replace(size_limit=8)) is None


def test_a_low_limit_does_not_make_a_linear_pattern_slow():
    assert growth_of(r"^(?:a|b)*$", dialect=V2, limits=(100, 100)) is None


@pytest.mark.parametrize(
    ("pattern", "cause"), [("a(+", "bad regular"), (r"(*UTF)\x{100}+", "cannot read")]
)
def test_what_cannot_be_examined_has_a_reason(pattern, cause):
    assert cause in BY_STEPS.examine(subject_of(pattern)).gap
