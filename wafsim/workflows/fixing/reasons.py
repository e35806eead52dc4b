"""Why a rule takes the time that it does, in a sentence or two, from a run's figures alone."""

from collections.abc import Collection
from itertools import accumulate
from statistics import median

from wafsim.analysis.excerpts import Masking
from wafsim.model.cost import OTHER_VARIABLES, RuleCost
from wafsim.model.display import counted, printable
from wafsim.model.durations import duration
from wafsim.runs.run import Run

_MANY_VALUES = 5
_LONG_CHAIN = 3
_LARGE_BYTES = 1024
# Times the median of the run's rules, for each test.
_SLOW_OPERATOR = 4
_FEW_REQUESTS = 0.05
_NOTABLE_VARIABLE = 0.2
_NAME_SHOWN = 60
# What the four steps are where the rules are not SecLang.
_STEP_WORDS = {
    "luajit": (
        "reading the request through nginx's API",
        "decoding and rewriting strings",
        "matching and running its own Lua",
        "logging, answering and keeping state",
    ),
    "openapi": ("finding what to check", "parsing", "validating", "reporting faults"),
}
_PLAIN_STEP_WORDS = ("collecting values", "transforming them", "testing them", "acting on matches")


def why_costly(run: Run, rule: str, times: Collection[int], is_seclang: bool) -> list[str]:
    """For a rule that took time. `times` are its own, in the requests for which they were kept."""
    cost = run.totals.rules[rule]
    if not run.facts.engine.splits_rules:
        first = f"{_how_often(run, cost)}; this engine cannot tell which of its steps that goes to."
    elif is_seclang:
        first = _main_step(run, cost, run.totals.matches.get(rule))
    else:
        first = _main_step_of_script(run, cost)
    second = _few_requests(run, cost, times) or _main_variable(run, cost)
    return [first, second] if second else [first]


def _steps(cost: RuleCost) -> tuple[int, str]:
    """The place of the costliest step, and its share in words."""
    times = [each.ns for each in (cost.targets, cost.transforming, cost.operator, cost.actions)]
    return times.index(max(times)), f"{max(times) / cost.total_ns:.0%} of its time"


def _main_step(run: Run, cost: RuleCost, matches: int | None) -> str:
    step, share = _steps(cost)
    runs = max(cost.evaluations, 1)
    values = cost.targets.size / runs
    if step == 0:
        return f"{share} goes to collecting values, before any is tested: {_collecting(run, cost)}."
    if step == 1:
        return f"{share} goes to transformations: {_transforming(cost, values)}."
    if step == 2:
        return f"{share} goes to its operator: {_testing(run, cost)}."
    actions = cost.actions.calls / runs
    if actions < 1:
        return f"{share} goes to acting on its matches, such as logging them and adding scores."
    unmatched = ", though it never matches as a whole" * (matches == 0)
    each = f"it runs {_about(actions, 'action')} on average{unmatched}"
    return f"{share} goes to actions: {each}, and it runs {_where(run, cost)}."


def _collecting(run: Run, cost: RuleCost) -> str:
    values = cost.targets.size / max(cost.evaluations, 1)
    if values >= _MANY_VALUES:
        return f"it reads many, about {values:,.0f} each time, and runs {_where(run, cost)}"
    found = f"it finds {_about(values, 'value')}" if values >= 0.5 else "it seldom finds any"
    found = found if cost.targets.size else "it never finds any"
    each = duration(round(cost.targets.ns / max(cost.evaluations, 1)))
    return f"{found}, but looking takes {each}, and it does so {_where(run, cost)}"


def _transforming(cost: RuleCost, values: float) -> str:
    length = cost.transforming.calls / max(cost.targets.size, 1)
    name, work = max(cost.transformations.items(), key=lambda item: item[1].ns)
    subject = f"each of {_about(values, 'value')}" if values >= 1.5 else "a value"
    if len(cost.transformations) == 1:
        size = _about(work.size / max(work.calls, 1), "byte")
        return f"it runs t:{printable(name)} on {subject}, of {size}"
    chain = f"a {'long ' * (length >= _LONG_CHAIN)}chain of {max(round(length), 2)}"
    return (
        f"it runs {chain} on {subject}, and t:{printable(name)} alone is "
        f"{work.ns / cost.total_ns:.0%} of the rule"
    )


def _testing(run: Run, cost: RuleCost) -> str:
    operator = cost.operator
    calls = max(operator.calls, 1)
    each_ns, size = operator.ns / calls, operator.size / calls
    test = f"{duration(round(each_ns))} for {_about(size, 'byte')}"
    others = (each.operator for each in run.totals.rules.values() if each is not cost)
    usual = median([each.ns / each.calls for each in others if each.calls and each.ns] or [each_ns])
    if size >= _LARGE_BYTES:
        return f"the values are large, and a test takes {test}"
    if each_ns >= _SLOW_OPERATOR * usual:
        return f"it is slow, at {test}, {each_ns / usual:,.0f} times the median of the other rules"
    tests = calls / max(cost.evaluations, 1)
    if tests >= _MANY_VALUES:
        return f"a test takes only {test}, but it makes about {tests:,.0f} each time"
    return f"a test takes {test}, and it runs {_where(run, cost)}"


def _main_step_of_script(run: Run, cost: RuleCost) -> str:
    step, share = _steps(cost)
    words = _STEP_WORDS.get(run.facts.engine.name, _PLAIN_STEP_WORDS)[step]
    if step == 1:
        name = max(cost.transformations, key=lambda name: cost.transformations[name].ns)
        words += f", most of all in {printable(name)}"
    work = (cost.targets, cost.transforming, cost.operator, cost.actions)[step]
    if work.calls and work.size and step in (1, 2):
        calls = _about(work.calls / max(cost.evaluations, 1), "call")
        words += f": {calls} each time, on {_about(work.size / work.calls, 'byte')} each"
    return f"{_how_often(run, cost)}, and {share} goes to {words}."


def _how_often(run: Run, cost: RuleCost) -> str:
    if not cost.evaluations:
        return f"It takes {duration(round(cost.total_ns / max(run.timed.requests, 1)))} a request"
    return f"It takes {duration(round(cost.total_ns / cost.evaluations))} {_where(run, cost)}"


def _where(run: Run, cost: RuleCost) -> str:
    requests = run.timed.requests
    if cost.evaluations >= requests:
        return "on every request"
    about = "about " if run.facts.sampling else ""
    return f"on {about}{cost.evaluations:,} of {counted(requests, 'request')}"


def _few_requests(run: Run, cost: RuleCost, times: Collection[int]) -> str | None:
    sums = accumulate(sorted(times, reverse=True))
    count, ns = next(((n, ns) for n, ns in enumerate(sums, 1) if 2 * ns >= cost.total_ns), (0, 0))
    if not 0 < count <= _FEW_REQUESTS * cost.evaluations:
        return None
    few = "One slow request" if count == 1 else f"Just {count:,} slow requests"
    verb = "takes" if count == 1 else "take"
    share = min(ns / cost.total_ns, 1)
    return f"{few} of {run.timed.requests:,} {verb} {share:.0%} of its time."


def _main_variable(run: Run, cost: RuleCost) -> str | None:
    named = {name: work for name, work in cost.variables.items() if name != OTHER_VARIABLES}
    if not named:
        return None
    name, work = max(named.items(), key=lambda item: item[1].ns)
    share, size = work.ns / cost.total_ns, work.size / max(work.calls, 1)
    if share < _NOTABLE_VARIABLE or (len(cost.variables) == 1 and size < _LARGE_BYTES):
        return None
    shown = Masking(False, run.facts.secret_names).name(name)
    shown = shown[:_NAME_SHOWN] + "..." * (len(shown) > _NAME_SHOWN)
    kind = "One huge variable" if size >= _LARGE_BYTES else "One variable"
    return f"{kind}, {shown}, takes {share:.0%} of its time, at {_about(size, 'byte')} a value."


def _about(mean: float, noun: str) -> str:
    whole = max(round(mean), 1) if mean else 0
    return "about " * (whole != mean) + counted(whole, noun)
