"""The task of a replay: reads its traffic if need be, evaluates it, and makes the run's rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wafsim.engines.protocol import BatchResult
from wafsim.model.cost import Totals
from wafsim.model.exchange import Exchange
from wafsim.model.rules import Discoveries, LoadedRules
from wafsim.replay.strata import Lot
from wafsim.replay.tasks import Evaluate
from wafsim.runs.keepsakes import Room
from wafsim.runs.sheets import Sheet, sheet_of
from wafsim.traffic.stretches import Findings, Read, Stretch


@dataclass(frozen=True, slots=True)
class Transcript:
    """`findings` are those of a stretch."""

    sheet: Sheet
    totals: Totals
    discoveries: Discoveries
    lot: Lot | None
    findings: Findings | None
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Transcribing:
    traffic: Stretch | Sequence[Exchange]
    checks_expectations: bool
    room: Room
    lot: Lot | None

    def perform(self, loaded: LoadedRules, evaluate: Evaluate) -> Transcript:
        began, traffic = time.monotonic(), self.traffic
        read = traffic.read() if isinstance(traffic, Stretch) else Read(list(traffic), [], None)
        result = evaluate(read.exchanges) if read.exchanges else BatchResult([], Totals())
        return replace(self.transcript(loaded, read, result), seconds=time.monotonic() - began)

    def transcript(self, loaded: LoadedRules, read: Read, result: BatchResult) -> Transcript:
        batch, ordinals, findings = read
        sheet = sheet_of(
            batch, result.outcomes, loaded.rules, self.checks_expectations, self.room, ordinals
        )
        if self.lot:
            self.lot.offer(batch, result.outcomes)
        return Transcript(sheet, result.totals, result.discoveries, self.lot, findings)
