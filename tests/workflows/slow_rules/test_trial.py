"""Growth, limits and messages, on a made-up PCRE2 whose times and steps are formulas."""

import random
from itertools import count as counter

import pytest

from tests.workflows.slow_rules.support import BODY, subject_of
from wafsim.model.errors import Position
from wafsim.seclang.dialect import V2
from wafsim.workflows.slow_rules.links import PatternLink
from wafsim.workflows.slow_rules.measurement import LONGEST_SEARCH_NS
from wafsim.workflows.slow_rules.recipe import Recipe
from wafsim.workflows.slow_rules.screening import Screen
from wafsim.workflows.slow_rules.stopwatch import Mode, Reading
from wafsim.workflows.slow_rules.trial import Trial
from wafsim.workflows.slow_rules.wording import slow_rule

RECIPE = Recipe(b"", b"a")
LINE = BODY._replace(size_limit=8192)


class Formulas:
    """`ns` and `steps` are of a length and a mode. The time ends where the steps reach a limit."""

    def __init__(self, ns, steps=lambda n, _: n, jit_holds=2**30, noise=lambda: 1):
        self._ns, self._steps, self._jit_holds, self._noise = ns, steps, jit_holds, noise
        self.longest_ns = 0

    def whole(self, limits=(), mode=Mode.REAL):
        return lambda value: self._read(limits, mode, len(value), 1)

    def one_start(self, limits, mode, value, _offset):
        length = len(value)
        return self._read(limits, mode, length, max(length, 1))

    def _read(self, limits, mode, length, starts):
        outgrew = length > self._jit_holds and Mode.INTERPRETED not in mode
        if outgrew and Mode.JIT_ONLY in mode:
            return Reading(1, outgrew_jit=True)
        mode |= Mode.INTERPRETED if outgrew else Mode.REAL
        limit = min(limits, default=10**7)
        if self._steps(length, mode) > limit:
            return Reading(2 * limit, gave_up=True)
        ns = max(int(self._ns(length, mode) * self._noise() / starts), 1)
        self.longest_ns = max(self.longest_ns, ns)
        return Reading(ns, outgrew_jit=outgrew)


def finding(formulas, mode=None, bound=0, negated=False, recipe=RECIPE, **subject):
    subject = subject_of("", **subject)
    trial = Trial(subject, formulas, (recipe, recipe), bytes, bound, lambda _: None)
    found = trial.steady() if mode is None else trial.leaping(mode)
    assert formulas.longest_ns < 10**9
    return found and slow_rule(PatternLink("7", Position("a.conf", 3), 1, negated, subject), found)


def unsteady(seed):
    """The speed drifts by a factor of two, and one search in ten meets a pause."""
    draw, calls = random.Random(seed), counter()
    period = draw.randint(1, 12)
    return lambda: (1 + next(calls) // period % 2) * (5 if draw.random() < 0.1 else 1)


def test_a_cost_beyond_the_cap_is_an_extrapolation_and_says_so():
    found = finding(Formulas(lambda n, _: n * n))
    assert (found.growth, found.exponent, found.match_limit.is_reached) == ("quadratic", 2, False)
    assert (found.cost.measured_ns, found.cost.extrapolated_ns) == (4096**2, 1100 * 10**9)
    assert found.message == (
        'Time grows quadratically (exponent 2.0) on "a" * n: 16.8 ms, measured at 4,096 bytes, '
        "which extrapolates to about 18 min at the 1,048,576 bytes of ARGS (the limit). "
        "The match limit does not stop it."
    )


def test_an_extrapolation_past_the_stack_of_the_jit_is_a_lower_one():
    found = finding(Formulas(lambda n, _: 9 * n * n, jit_holds=3000))
    assert found.cost.measured_length < found.match_limit.jit_stack_at == 4096
    assert "or more at the" in found.message


def test_a_size_limit_within_reach_is_measured():
    found = finding(Formulas(lambda n, _: n * n), reach=LINE)
    assert (found.cost.measured_length, found.cost.extrapolated_ns) == (8192, None)
    assert "67.1 ms, measured at the 8,192 bytes" in found.message


def test_nothing_is_extrapolated_past_the_match_limit():
    found = finding(Formulas(lambda n, _: n * n, steps=lambda n, _: 20 * n))
    assert 500_000 < found.match_limit.hit_at < 700_000
    assert found.cost.extrapolated_ns is None
    assert "at least" in found.message


@pytest.mark.parametrize(
    ("work", "growth"),
    [
        (lambda n: n**3, "polynomial"),
        (lambda n: n**7, "polynomial"),
        (lambda n: int(1.2 ** min(n, 999)), "exponential"),
        (lambda n: 4**n, "exponential"),
    ],
)
def test_steps_tell_exponential_from_polynomial_growth(work, growth):
    found = finding(Formulas(lambda n, _: 2 * work(n), lambda n, _: work(n)))
    assert found.growth == growth
    assert work(found.match_limit.hit_at) > 10**7
    assert "silently counts as no match." in found.message


def test_apache_has_the_configured_limit_and_a_negated_test_turns_its_effect():
    formulas = Formulas(lambda n, _: n * n, lambda n, _: n * n)
    found = finding(formulas, negated=True, dialect=V2, limits=(1500, 1500))
    assert (found.growth, found.match_limit.steps) == ("quadratic", 1500)
    assert 38 < found.match_limit.hit_at <= 64
    assert found.message.endswith("takes as a hit, and sets TX:MSC_PCRE_LIMITS_EXCEEDED.")


def test_an_unsteady_machine_changes_no_answer():
    for seed in range(60):
        assert finding(Formulas(lambda n, _: 900 * n, noise=unsteady(seed))) is None
        assert finding(Formulas(lambda n, _: n * n, noise=unsteady(seed))).growth == "quadratic"


@pytest.mark.parametrize("jit_holds", [3000, 6000, 12000])
def test_the_step_to_the_interpreter_is_no_growth(jit_holds):
    def ns(length, mode):
        return length * (900 if Mode.INTERPRETED in mode else 50)

    assert finding(Formulas(ns, jit_holds=jit_holds)) is None


def test_a_counted_repeat_is_linear_past_its_bound():
    def gaps(width):
        return finding(Formulas(lambda n, _: n * min(n, 2000) * width), bound=2000)

    assert gaps(1) is None
    assert gaps(3).growth == "linear"


def test_a_pattern_that_is_slow_only_in_the_interpreter():
    formulas = Formulas(lambda n, m: 20 * n * n if Mode.INTERPRETED in m else n, jit_holds=2000)
    assert Mode.INTERPRETED in Screen(formulas, 2**20).suspect(RECIPE).mode
    found = finding(formulas, Mode.INTERPRETED)
    assert [each.length for each in found.points] == [2002]
    assert (found.growth, found.match_limit.jit_stack_at) == ("quadratic", 2002)


def test_a_value_without_the_required_byte_is_slow_only_where_it_may_be_very_long():
    def ns(length, mode):
        return length * (length if Mode.UNCHECKED in mode else max(length - 500_000, 1))

    assert finding(Formulas(ns), Mode.UNCHECKED, reach=LINE) is None
    found = finding(Formulas(ns), Mode.UNCHECKED)
    assert 500_000 < found.cost.measured_length < 500_100
    assert found.cost.extrapolated_ns is None


def test_the_worker_is_told_what_holds_if_a_search_past_a_leap_does_not_end():
    def ns(length, mode):
        if Mode.UNCHECKED not in mode and length >= 500_000:
            raise TimeoutError
        return length * (length if Mode.UNCHECKED in mode else 1)

    told = []
    trial = Trial(subject_of(""), Formulas(ns), (RECIPE, RECIPE), bytes, 0, told.append)
    with pytest.raises(TimeoutError):
        trial.leaping(Mode.UNCHECKED)
    assert [each.presumes for each in told[-2:]] == [False, True]
    assert told[-1].measurement.readings[500_001].ns == LONGEST_SEARCH_NS


def test_no_leap_is_sought_where_the_way_there_is_slow():
    assert finding(Formulas(lambda n, _: n * n), Mode.UNCHECKED) is None


def test_an_input_is_shown_inert():
    found = finding(Formulas(lambda n, _: n * n), recipe=Recipe(b'\x1b"', b"\xc3\xa9\\", b"% "))
    assert r'on "\x1b\x22" + "\xc3\xa9\x5c" * n + "% ":' in found.message
    assert (found.input.pump, found.input.suffix) == ("%C3%A9%5C", "%25%20")
