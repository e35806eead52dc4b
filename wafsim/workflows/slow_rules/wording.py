"""A measurement as a finding, with its figures and its message."""

from dataclasses import replace
from urllib.parse import quote_from_bytes

from wafsim.engines.native.operators.patterns import PCRE2_DEFAULT_LIMIT
from wafsim.model.display import printable
from wafsim.model.durations import duration
from wafsim.model.slow_rules import CostAtLimit, Input, MatchLimit, Point, SlowRule
from wafsim.workflows.slow_rules.links import PatternLink
from wafsim.workflows.slow_rules.measurement import Measurement
from wafsim.workflows.slow_rules.recipe import Recipe

_UNESCAPED = "!$()*,/:@"
_SHORTEST_SHOWN_NS = 10_000
_LONGEST_PART = 60
# Growth is carried on only if its exponent is nearly 1 or 2.
_NEARLY = 0.25
_GROWS = {
    "linear": "Time is linear but steep",
    "quadratic": "Time grows quadratically",
    "polynomial": "Time grows polynomially",
    "exponential": "Time grows exponentially",
}
_ROUGH_TIMES = ((2 * 86400, 86400, "days"), (2 * 3600, 3600, "h"), (120, 60, "min"))


def slow_rule(link: PatternLink, measurement: Measurement) -> SlowRule:
    sent = measurement.sent
    readings = [(sent.length(count), each) for count, each in sorted(measurement.readings.items())]
    points = [Point(length, reading.ns, reading.gave_up) for length, reading in readings]
    hit_at = next((point.length for point in points if point.gave_up), None)
    outgrown = measurement.outgrown and sent.length(measurement.outgrown)
    match_limit = MatchLimit(
        link.subject.limits[0] if link.subject.limits else PCRE2_DEFAULT_LIMIT,
        True if hit_at else False if measurement.escapes_limit else None,
        hit_at,
        None if hit_at is None else _effect(link),
        next((length for length, reading in readings if reading.outgrew_jit), outgrown),
    )
    finding = SlowRule(
        link.rule,
        link.position.file,
        link.position.number,
        link.number,
        measurement.growth,
        measurement.exponent,
        Input(*(quote_from_bytes(part, _UNESCAPED) for part in sent)),
        tuple(each for each in points if each.gave_up or each.ns >= _SHORTEST_SHOWN_NS),
        _cost(link, measurement, max(points, key=lambda point: point.ns)),
        match_limit,
        "",
    )
    return replace(finding, message=_message(finding, sent))


def _cost(link: PatternLink, measurement: Measurement, dearest: Point) -> CostAtLimit:
    target, size_limit, basis, _ = link.subject.reach
    extrapolated = None
    is_short = dearest.length + len(measurement.sent.pump) <= size_limit
    power = round(measurement.exponent or 0)
    is_plain = power in (1, 2) and abs((measurement.exponent or 0) - power) < _NEARLY
    if is_short and is_plain and measurement.carries_on:
        extrapolated = int(float(f"{dearest.ns * (size_limit / dearest.length) ** power:.2g}"))
    return CostAtLimit(target, size_limit, basis, dearest.length, dearest.ns, extrapolated)


def _effect(link: PatternLink) -> str:
    effect = "counts as no match" + ", which this negated test takes as a hit" * link.is_negated
    sets_flag = link.subject.dialect.flags_match_limit_in_tx and link.subject.operator == "rx"
    return f"{effect}, and sets TX:MSC_PCRE_LIMITS_EXCEEDED" if sets_flag else f"silently {effect}"


def _message(finding: SlowRule, sent: Recipe) -> str:
    cost, limit = finding.cost, finding.match_limit
    grows = _GROWS[finding.growth] + f" in link {finding.link}" * (finding.link > 1)
    if finding.growth != "linear" and finding.exponent:
        grows += f" (exponent {finding.exponent})"
    allowed = f"{cost.size_limit:,} bytes of {cost.target} ({cost.basis})"
    measured = f"{duration(cost.measured_ns)}, measured at {cost.measured_length:,} bytes"
    if cost.measured_length + len(sent.pump) > cost.size_limit:
        price = f"{duration(cost.measured_ns)}, measured at the {allowed}"
    elif cost.extrapolated_ns:
        # The interpreter, which was not timed, is about ten times as slow.
        more = " or more" * ((limit.jit_stack_at or 0) > cost.measured_length)
        rough = _rough(cost.extrapolated_ns) + more
        price = f"{measured}, which extrapolates to {rough} at the {allowed}"
    else:
        price = f"at least {measured}, within the {allowed}"
    words = f"{grows} on {_recipe(sent)}: {price}."
    if limit.hit_at is None:
        return words + " The match limit does not stop it." * (limit.is_reached is False)
    return (
        f"{words} At {limit.hit_at:,} bytes the search reaches the match limit of "
        f"{limit.steps:,} and {limit.effect}."
    )


def _recipe(sent: Recipe) -> str:
    prefix, pump, suffix = map(_quoted, sent)
    return f"{prefix} + " * bool(sent.prefix) + f"{pump} * n" + f" + {suffix}" * bool(sent.suffix)


def _quoted(part: bytes) -> str:
    """Each byte stands for itself, so none is read as part of a character."""
    text = part[:_LONGEST_PART].replace(b"\\", rb"\x5c").replace(b'"', rb"\x22")
    cut = "..." * (len(part) > _LONGEST_PART)
    return f'"{printable(text.decode("ascii", "surrogateescape"))}"{cut}'


def _rough(ns: int) -> str:
    for least, size, unit in _ROUGH_TIMES:
        if ns >= least * 10**9:
            return f"about {ns / size / 10**9:,.0f} {unit}"
    number, unit = duration(ns).split()
    return f"about {float(number):g} {unit}"
