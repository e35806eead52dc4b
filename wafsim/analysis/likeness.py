"""What stands in the way of comparing two runs, as sentences."""

from collections.abc import Iterator

from wafsim.analysis.pairing import Pairing
from wafsim.model.display import counted
from wafsim.model.rules import EngineInfo
from wafsim.runs.run import Run

_ORDINALS = ("first", "second")


def why_costs_differ_in_kind(pairing: Pairing) -> str | None:
    """None if the runs' costs are the same kind of figure, for the same requests."""
    runs = pairing.before, pairing.after
    untimed = [name for name, run in zip(_ORDINALS, runs, strict=True) if not run.facts.timed]
    if untimed:
        subject = "both runs were" if untimed[1:] else f"the {untimed[0]} run was"
        return f"{subject} made with --no-cost"
    one, other = (run.facts.engine for run in runs)
    if _title(one) != _title(other):
        return f"the engines differ ({_title(one)} and {_title(other)})"
    if one.basis != other.basis:
        return f"the first run's are {one.basis} and the second's are {other.basis}"
    if one.cost_meaning != other.cost_meaning:
        return f"the first run's are {one.cost_meaning}, and the second's are {other.cost_meaning}"
    if not pairing.overlap.is_whole:
        return "the runs do not hold the same requests"
    if unfinished := pairing.finished_in_one():
        return f"{counted(unfinished, 'request')} finished in only one of the runs"
    return None


def doubts_on(pairing: Pairing, unverified: int, compares_costs: bool) -> Iterator[str]:
    """`unverified` counts the changed verdicts of requests that only one run keeps whole."""
    before, after, overlap = pairing.before, pairing.after, pairing.overlap
    for name, run in zip(_ORDINALS, (before, after), strict=True):
        if run.facts.partial:
            yield f"The {name} run is partial: it was interrupted."
        if unrun := [info.id for info in run.rules.values() if info.not_evaluated]:
            rules = counted(len(unrun), "rule")
            yield f"The {name} run could not evaluate {rules}, such as {unrun[0]}."
    if not overlap.is_whole:
        yield (
            f"The traffic differs: {overlap.only_before:,} of the first run's requests and "
            f"{overlap.only_after:,} of the second's have no certain partner, and are left out."
        )
    if unverified and _inputs(before) != _inputs(after):
        yield (
            f"The runs name different traffic files. For {counted(unverified, 'changed verdict')}, "
            "only the request's time, client, method, host, URI and sizes could be compared."
        )
    if unfinished := pairing.finished_in_one():
        yield f"Left out: {counted(unfinished, 'request')} that finished in only one of the runs."
    if compares_costs and (before.facts.sampling or after.facts.sampling):
        yield (
            "Costs are estimated from a sample, which hides a small change, and one in a few "
            "requests. Replay with --budget all, or use 'wafsim gate'."
        )
    one, other = before.facts.verdict_engine, after.facts.verdict_engine
    if _title(one) != _title(other):
        yield (
            f"The engines differ ({_title(one)} and {_title(other)}), which can change verdicts "
            "by itself."
        )
    builds = [(run.facts.host, run.facts.engine.library) for run in (before, after)]
    if compares_costs and builds[0] != builds[1]:
        yield (
            "The runs were made on different machines or builds, which can favour some rules over "
            "others by more than the intervals allow for."
        )


def _title(engine: EngineInfo) -> str:
    """An OpenAPI run's dialect is its document's version, and so part of the rules."""
    dialect = f", dialect {engine.dialect}" if engine.name == "native" else ""
    return f"{engine.name} {engine.version}{dialect}"


def _inputs(run: Run) -> list[str]:
    return [recording.path for recording in run.facts.recordings]
