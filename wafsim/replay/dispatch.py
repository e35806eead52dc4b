"""Hands traffic to a crew as tasks, and records their transcripts in input order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from wafsim.model.exchange import Exchange
from wafsim.replay.batching import Batcher, weight
from wafsim.replay.crew import Crew, Ticket
from wafsim.replay.judging import TASKS_AHEAD, judged
from wafsim.replay.signals import interrupts_deferred
from wafsim.replay.strata import Sampler
from wafsim.replay.transcribing import Transcribing, Transcript
from wafsim.runs.recorder import Recorder
from wafsim.traffic.stream import Chore, Step
from wafsim.traffic.stretches import Cut, Read, Stretch


class _Out(NamedTuple):
    """A task that is with the crew. It has so many `records`, and a `size` as in `Batcher`."""

    ticket: Ticket[Transcript]
    records: int
    size: int
    cut: Cut | None = None


class Dispatcher:
    """Its iterators yield the number of records in each task that they have recorded."""

    def __init__(
        self,
        crew: Crew,
        recorder: Recorder,
        timed: bool,
        sampler: Sampler | None,
        share_read: Callable[[], float | None],
    ) -> None:
        self.batcher = Batcher(timed, crew.size, share_read)
        self._crew, self._recorder, self._timed, self._sampler = crew, recorder, timed, sampler
        self._loaded = crew.wait_until_open()

    def in_any_order(self, steps: Iterable[Step]) -> Iterator[int]:
        """For rules to which the order of requests is nothing."""
        waiting: deque[_Out | Chore] = deque()
        pieces = self._pieces(steps)
        while True:
            try:
                piece = next(pieces)
            except StopIteration:
                break
            except Exception:
                # An error in a stretch before it comes first.
                if any(isinstance(each, _Out) and each.cut for each in waiting):
                    yield from self._record(waiting, 0)
                raise
            if piece is not None:
                waiting.append(piece)
                self.batcher.handed_out += piece.size if isinstance(piece, _Out) else 0
            yield from self._record(waiting, 0 if piece is None else self._crew.size * TASKS_AHEAD)
        yield from self._record(waiting, 0)

    def in_order(self, exchanges: Iterable[Exchange]) -> Iterator[int]:
        """The outcomes of several workers may make up one batch, so its rows are made here."""
        for batch, result in judged(exchanges, self._crew, self._timed):
            self._add(self._task(batch).transcript(self._loaded, Read(batch, [], None), result))
            yield len(batch)

    def _pieces(self, steps: Iterable[Step]) -> Iterator[_Out | Chore | None]:
        batch: list[Exchange] = []
        size = 0
        for step in steps:
            if is_exchange := isinstance(step, Exchange):
                batch.append(step)
                size += weight(step)
            if batch and (size >= self.batcher.size or not is_exchange):
                yield _Out(self._crew.submit(self._task(batch)), len(batch), size)
                batch, size = [], 0
            if not isinstance(step, Exchange):
                yield self._submitted(step) if isinstance(step, Cut) else step
        if batch:
            yield _Out(self._crew.submit(self._task(batch)), len(batch), size)

    def _submitted(self, cut: Cut) -> _Out:
        return _Out(self._crew.submit(self._task(cut.stretch)), cut.lines, cut.size, cut)

    def _task(self, traffic: Stretch | Sequence[Exchange]) -> Transcribing:
        recorder, lot = self._recorder, self._sampler.lot() if self._sampler else None
        return Transcribing(traffic, recorder.checks_expectations, recorder.room, lot)

    def _record(self, waiting: deque[_Out | Chore], most_left: int) -> Iterator[int]:
        """What is done, and as much more as leaves fewer than so many tasks waiting."""
        while waiting:
            first = waiting[0]
            if not isinstance(first, _Out):
                waiting.popleft()
                first()
            elif first.cut and first.cut.cutter.renewed(first.cut):
                self._renew(waiting, first.cut)
            elif first.ticket.done() or sum(isinstance(e, _Out) for e in waiting) >= most_left:
                waiting.popleft()
                yield from self._finish(first)
            else:
                return

    def _renew(self, waiting: deque[_Out | Chore], stale: Cut) -> None:
        for place, each in enumerate(list(waiting)):
            cut = each.cut if isinstance(each, _Out) else None
            if cut and cut.cutter is stale.cutter and (renewed := cut.cutter.renewed(cut)):
                waiting[place] = self._submitted(renewed)

    def _finish(self, out: _Out) -> Iterator[int]:
        transcript = out.ticket.result()
        if out.cut and transcript.findings is None:
            yield from (0 for _ in self.in_any_order(out.cut.cutter.read_here(out.cut)))
        else:
            self.batcher.note_time(out.size, transcript.seconds)
            self._add(transcript, out.cut)
        yield out.records

    def _add(self, transcript: Transcript, cut: Cut | None = None) -> None:
        recorder, first = self._recorder, self._recorder.requests + 1
        # Whole or not at all, or the rows of a partial run would not add up.
        with interrupts_deferred():
            findings = transcript.findings
            before = cut.cutter.settle(cut, findings) if cut and findings else (0, 0)
            recorder.discovered.add(transcript.discoveries)
            recorder.add_sheet(transcript.sheet, transcript.totals, *before)
            if self._sampler and transcript.lot:
                self._sampler.absorb(transcript.lot, range(first, recorder.requests + 1))
