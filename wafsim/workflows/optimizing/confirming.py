"""Has the real engine give its own verdicts on both rule sets, where the native one gave them."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from wafsim.engines.protocol import EngineOptions
from wafsim.engines.registry import engine_spec
from wafsim.model.display import counted, printable
from wafsim.model.errors import WafsimError
from wafsim.model.exchange import Exchange
from wafsim.replay.driver import outcomes
from wafsim.workflows.optimizing.bench import Bench, Candidate

_MOST_FLAGGED = 500
_MOST_BYTES = 16 * 2**20


def confirm(bench: Bench, final: Candidate) -> list[str]:
    """On the requests in which a rule matched, at even steps, and on a sample. Returns notes."""
    real = bench.timer.engine
    if final is bench.original or real.name in ("native", bench.baseline.facts.engine.name):
        return []
    exchanges = _chosen(bench)
    before, after = (_verdicts(bench, each.options, exchanges) for each in (bench.original, final))
    for exchange, old, new in zip(exchanges, before, after, strict=True):
        if old and new and old != new:
            raise WafsimError(
                f"{real.name} {real.version} gives request {printable(exchange.id)} another "
                "verdict with the optimized rules, though the native engine does not. Nothing was "
                f"written; run it again with --engine {real.name}"
            )
    compared = sum(bool(old and new) for old, new in zip(before, after, strict=True))
    return [f"{real.name} {real.version} confirms the verdicts of {counted(compared, 'request')}."]


def _chosen(bench: Bench) -> list[Exchange]:
    flagged = [
        n for (n,) in bench.baseline.query("SELECT DISTINCT request FROM matches ORDER BY 1")
    ]
    numbers = set(flagged[:: -(-len(flagged) // _MOST_FLAGGED) or 1]) - bench.unfinished
    sampled = {drawn.exchange.position for sample in bench.samples[:1] for drawn in sample}
    chosen, room = [], _MOST_BYTES
    for number, exchange in enumerate(bench.traffic, 1):
        if (number in numbers or exchange.position in sampled) and exchange.total_bytes <= room:
            chosen.append(exchange)
            room -= exchange.total_bytes
    return chosen


def _verdicts(
    bench: Bench, options: EngineOptions, exchanges: Sequence[Exchange]
) -> list[tuple[bool, list[str]] | None]:
    spec = engine_spec(bench.timer.engine.name, replace(options, timed=False))
    with closing(outcomes(exchanges, spec, replace(bench.options, scheduler=None))) as judged:
        return [
            (outcome.blocked, outcome.logged_rules) if outcome.status == "finished" else None
            for _, outcome in judged
        ]
