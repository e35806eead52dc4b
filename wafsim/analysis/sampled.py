"""What it means for a run's figures that its costs come from a sample."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from wafsim.analysis.uncertainty import interval
from wafsim.model.display import counted, printable
from wafsim.model.durations import duration
from wafsim.runs.facts import Facts
from wafsim.runs.sampling import Differences, Sampling

_RULES_NAMED = 8
_NOTABLE_OVERRUN = 1.5
_NOTABLE_SECONDS = 1.0
_WIDE_MARGIN = 0.2


@dataclass(frozen=True, slots=True)
class SampleSummary:
    """`timed` requests stand for `requests`. `margin` is the half width of the total's 95%
    interval, as a share of it, and `draw_margin` is that without the machine's changing speed.
    """

    budget_seconds: float
    is_default: bool
    seconds: float
    strata: int
    timed: int
    requests: int
    margin: float
    draw_margin: float
    verdict_engine: str
    verdicts_differ: Differences
    unfinished: int

    @property
    def words(self) -> str:
        return f"a sample of {self.timed:,} of {counted(self.requests, 'request')}"


def summarize_sample(facts: Facts) -> SampleSummary | None:
    if (sampling := facts.sampling) is None:
        return None
    return SampleSummary(
        sampling.budget_seconds,
        sampling.is_default,
        sampling.seconds,
        sampling.strata,
        sampling.timed,
        sampling.requests,
        _margin(common_error(sampling)),
        _margin(sampling.error),
        sampling.verdict_engine.name,
        sampling.differences,
        sum(sampling.failures.values()),
    )


def common_error(sampling: Sampling) -> float:
    """The relative standard error of the total, which every rule shares."""
    return math.hypot(sampling.error, sampling.speed_error)


def _margin(error: float) -> float:
    return interval(1.0, error)[1] - 1


def sample_notes(facts: Facts) -> Iterator[str]:
    sampling, sample = facts.sampling, summarize_sample(facts)
    if sampling is None or sample is None:
        return
    spent = duration(round(sampling.seconds * 1e9))
    why = "The input is large, so costs are" if sampling.is_default else "Costs are"
    yield (
        f"{why} estimated from {sample.words}, stratified by size and type and timed for "
        f"{spent}. The total is within ±{sample.margin:.1%} (95% interval; ±"
        f"{sample.draw_margin:.1%} if the machine's speed were steady). "
        "Evaluations and counts of work are estimates too, and the slowest requests are the "
        "sample's. '--budget all' turns sampling off; '--budget SECONDS' sets its time."
    )
    verdicts = f"Verdicts and matches are of every request, from the {sample.verdict_engine} engine"
    if sample.verdict_engine != facts.engine.name and not sampling.differences.requests:
        verdicts += f"; {facts.engine.name} gave the same on all of the sample"
    yield verdicts + "."
    if facts.engine.keeps_state:
        yield (
            "The rules keep state, and while timed they saw only the sample, out of order. Costs "
            "that depend on a count, such as a rate limit's, may be off."
        )


def sample_warnings(facts: Facts) -> Iterator[str]:
    sampling, sample = facts.sampling, summarize_sample(facts)
    if sampling is None or sample is None:
        return
    if sampling.differences.requests:
        yield _differing(facts, sampling)
    if sampling.failures:
        cause = max(sampling.failures, key=sampling.failures.__getitem__)
        yield (
            f"{counted(sample.unfinished, 'request')} of the sample did not finish while timed "
            f"in {facts.engine.name} ({printable(cause)}). The costs leave those out, and the "
            "requests that they stand for."
        )
    budget = sampling.budget_seconds
    if sampling.seconds > max(_NOTABLE_OVERRUN * budget, budget + _NOTABLE_SECONDS):
        yield (
            f"Timing took {sampling.seconds:.1f} s, over the budget of {budget:g} s: at least one "
            f"request of each stratum is timed, and there are {sampling.strata:,}."
        )
    if sample.draw_margin > _WIDE_MARGIN:
        yield (
            f"The sample is small: it leaves the total cost open by ±{sample.draw_margin:.0%}. "
            "Give a larger --budget."
        )


def _differing(facts: Facts, sampling: Sampling) -> str:
    found, timing, judging = sampling.differences, facts.engine.name, sampling.verdict_engine.name
    ranked = sorted(found.rules.items(), key=lambda item: -item[1])
    rules = ", ".join(f"{rule} in {count:,}" for rule, count in ranked[:_RULES_NAMED])
    rules = f"; rules: {rules}" + ", ..." * (len(ranked) > _RULES_NAMED) if rules else ""
    if facts.engine.keeps_state:
        why = "The rules keep state, and saw only the sample while timed, which can explain it."
    elif timing == judging:
        why = "The rules do not always give one request the same verdict."
    else:
        why = f"For the verdicts of {timing}, replay with --engine {timing} --no-cost."
    return (
        f"VERDICTS DIFFER on {found.requests:,} of the {counted(sampling.timed, 'request')} of the "
        f"sample, between the run's ({judging}) and those while timed ({timing}): "
        f"{found.blocked:,} in being blocked{rules}; first: {printable(found.first or '')}. {why}"
    )
