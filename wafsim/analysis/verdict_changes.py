"""The requests that one run blocks and the other lets through, and the rules responsible."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wafsim.analysis.excerpts import Masking
from wafsim.analysis.pairing import Pairing
from wafsim.analysis.request_record import RequestRecord, record_of, rule_info
from wafsim.analysis.requests import name_request
from wafsim.runs.run import Run


@dataclass(frozen=True, slots=True)
class Side:
    """What one run made of the request. `rules` are all the detection rules that matched."""

    number: int
    blocking_rule: str | None
    inbound_score: int | None
    rules: list[str]


@dataclass(frozen=True, slots=True)
class VerdictChange:
    """`rules` led to the block in the run that blocks, which also gives the `id`. They are those
    that matched only there, or if there are none, all of them; a body limit blocks without any.

    `on_assumptions` says that one of them matched a part which was not recorded, and
    `bytes_compared` that both runs keep the whole request. `variables` are those that the run
    recorded for `rules`, and can be fewer than matched.
    """

    id: str
    label: str | None
    method: str
    uri: str
    change: Literal["newly_blocked", "newly_allowed"]
    rules: list[str]
    on_assumptions: bool
    before: Side
    after: Side
    bytes_compared: bool
    variables: list[str]


def verdict_changes(before: Run, after: Run, show_secrets: bool = False) -> Iterator[VerdictChange]:
    """In the order of `after`. A request that did not finish in both has no change of verdict."""
    with Pairing(before, after) as pairing:
        yield from changes_in(pairing, show_secrets)


def changes_in(pairing: Pairing, show_secrets: bool) -> Iterator[VerdictChange]:
    runs = pairing.before, pairing.after
    for numbers in pairing.differing():
        old, new = map(record_of, runs, numbers)
        if old.status != "finished" or new.status != "finished":
            continue
        blocking, allowing = (new, old) if new.blocked else (old, new)
        request, method, uri = name_request(runs[new.blocked], blocking.number, show_secrets, *runs)
        rules = [r for r in blocking.causes if r not in allowing.evidence] or blocking.causes
        yield VerdictChange(
            request,
            blocking.label or allowing.label,
            method,
            uri,
            "newly_blocked" if new.blocked else "newly_allowed",
            rules,
            any(blocking.evidence.get(rule, "recorded") != "recorded" for rule in rules),
            _side(old),
            _side(new),
            pairing.has_bytes_of(*numbers),
            _variables(runs[new.blocked], blocking.number, rules),
        )


def _variables(run: Run, number: int, rules: list[str]) -> list[str]:
    hits = run.query("SELECT rule, variable FROM hits WHERE request = ? ORDER BY rowid", (number,))
    names: dict[str, list[str]] = {}
    for rule, name in hits:
        if name and rule in rules:
            names.setdefault(rule, []).append(Masking().name(name))
    # Of several values that passed a chain's first link, the run cannot tell which is to blame.
    certain = (v for k, v in names.items() if not (v[1:] and "chain" in rule_info(run, k).source))
    return list(dict.fromkeys(name for each in certain for name in each))


def _side(found: RequestRecord) -> Side:
    return Side(found.number, found.blocking_rule, found.inbound_score, found.detections)
