"""What a reader must know before sizing a server on a prediction, as sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from wafsim.analysis.capacity.costed import Costed
from wafsim.analysis.capacity.prediction import Prediction
from wafsim.analysis.reading import gaps_in
from wafsim.analysis.sampled import sample_warnings, summarize_sample
from wafsim.model.display import counted
from wafsim.runs.run import Run

_ENOUGH_FOR_A_TAIL = 1000
_UNSTEADY = 0.1
_LACKING = {
    "body": "request bodies",
    "header:cookie": "cookies",
    "headers": "some headers",
    "response.body": "response bodies",
}


@dataclass(slots=True)
class Remarks:
    warnings: list[str]
    notes: list[str]

    def on(self, prediction: Prediction, requests: Costed) -> Prediction:
        """The prediction with these, and with those that it calls for itself."""
        return replace(
            prediction,
            warnings=[*self.warnings, *_warnings_on(prediction, requests)],
            notes=[*self.notes, *_notes_on(prediction)],
        )


def warnings_on_run(run: Run) -> Iterator[str]:
    facts = run.facts
    if facts.partial:
        yield "This run is partial: it was interrupted."
    yield from sample_warnings(facts)
    if (facts.engine.basis, facts.engine.name, facts.engine.dialect) == ("modeled", "native", "v2"):
        yield "These costs are libmodsecurity 3's. For Apache's, replay with --engine modsecurity2."
    if failed := run.value("SELECT count(*) FROM failures"):
        yield (
            f"{counted(failed, 'request')} did not finish, and are left out. One that timed out"
            " would stall a server for at least as long."
        )
    if idle := sum(bool(rule.not_evaluated) for rule in run.rules.values()):
        yield f"The replay could not evaluate {counted(idle, 'rule')}, whose cost may be missing."
    if lacking := {gap.part: _LACKING[gap.part] for gap in gaps_in(facts.recordings)}:
        knee = "may be lower"
        if "body" in lacking:
            knee = "is lower: with large forms or JSON, many times"
        yield (
            f"The recording lacks {', '.join(lacking.values())}. Rules that read those cost more"
            f" with them, so the real knee {knee}."
        )


def notes_on_run(run: Run, requests: Costed) -> Iterator[str]:
    facts = run.facts
    yield f"The WAF's cost is {facts.engine.cost_meaning}. An audit log is not included."
    if (facts.speed_variation or 0) > _UNSTEADY:
        yield (
            f"The host's speed varied by {facts.speed_variation:.0%} during the replay. Where a"
            " server's does that, the tail at a high load is far longer than predicted."
        )
    if sample := summarize_sample(facts):
        yield (
            f"Costs come from {sample.words}; each other request has that of a timed one like it."
            f" The mean is within ±{sample.margin:.1%}, and the tail lacks any slow request that"
            " the sample missed."
        )
    if len(requests) < _ENOUGH_FOR_A_TAIL:
        yield (
            f"The run has only {counted(len(requests), 'request')}. A few slow ones decide the"
            " tail, so p99 is no better than that sample."
        )
    if requests.blocked.any() and not requests.stopped.any():
        yield "The rules only detect, so requests that they would block are served like the others."


def _warnings_on(prediction: Prediction, requests: Costed) -> Iterator[str]:
    unknown = int(np.isnan(requests.sent).sum())
    if prediction.hardware.bandwidth_mbit and prediction.server.response_bytes is None:
        if unknown == len(requests):
            yield "No size of a response is known, so none counts on the link (--response-bytes)."
        elif unknown > len(requests) / 10:
            yield f"{unknown:,} responses have no recorded size, and get the mean of the others."


def _notes_on(prediction: Prediction) -> Iterator[str]:
    server = prediction.server
    if server.is_assumed:
        yield (
            f"The server's own cost is a stock {server.name}'s. For yours, run a load test without"
            " the WAF, and give it with --load-test."
        )
        if not server.has_application:
            yield "No application is included (--app-ms, --app-cpu-ms)."
        if server.requests_per_connection is None:
            yield "No request opens a connection (--keepalive, --tls)."
    elif server.tls and server.requests_per_connection is None:
        yield "--tls adds nothing to --service-us unless requests open connections (--keepalive)."
    if prediction.hardware.bandwidth_mbit is None:
        yield "The link is taken to have no limit (--bandwidth-mbit)."
    if any(point.is_extrapolated for point in prediction.points):
        yield "Long overloads were simulated in part, and the rest of their backlog computed."
