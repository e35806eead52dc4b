"""What reading the traffic found: what was skipped, and what the recordings cannot show."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from wafsim.model.display import counted
from wafsim.model.recording import Recording, Skipped

_FILES_LISTED = 5
_BIAS = {
    ("body", "absent"): (
        "Request bodies were not recorded",
        "Cost follows the number of values, so it is understated, for forms and JSON many times "
        "over, and matches in bodies are missed.",
    ),
    ("body", "truncated"): (
        "Request bodies were dropped or cut",
        "They are marked as truncated. Their cost is understated, and their parse errors are not "
        "false positives.",
    ),
    ("header:cookie", "absent"): (
        "Cookies were not recorded",
        "Most detection rules test each cookie, so cost and matches are understated.",
    ),
    ("headers", "absent"): (
        "Only some headers were recorded",
        "Rules that test every header have less to inspect, so their cost is understated.",
    ),
    ("response.body", "absent"): (
        "Response bodies were not recorded",
        "Where responses are inspected, the cost and matches of phase 4 are missing.",
    ),
}


@dataclass(frozen=True, slots=True)
class GapRow:
    """`mark` says whether the `part` of so many `requests` is absent or truncated."""

    part: str
    mark: str
    requests: int
    bias: str
    remedies: list[str]


def gaps_in(recordings: Sequence[Recording]) -> list[GapRow]:
    rows = []
    for kind, (_, bias) in _BIAS.items():
        gaps = [gap for each in recordings for gap in each.gaps if (gap.part, gap.mark) == kind]
        if gaps:
            remedies = list(dict.fromkeys(gap.remedy for gap in gaps if gap.remedy))
            rows.append(GapRow(*kind, sum(gap.requests for gap in gaps), bias, remedies))
    return rows


def reading_notes(recordings: Sequence[Recording]) -> Iterator[str]:
    if left_out := sum(recording.left_out for recording in recordings):
        requests = counted(sum(recording.requests for recording in recordings), "request")
        yield f"The selection left out {left_out:,} of {requests}."
    yield from _gap_notes(recordings)
    yield from _merged(recordings, lambda recording: recording.notes)


def reading_warnings(recordings: Sequence[Recording]) -> Iterator[str]:
    yield from _merged(recordings, lambda recording: recording.warnings)
    by_reason: dict[str, list[Skipped]] = {}
    for recording in recordings:
        for skip in recording.skips:
            by_reason.setdefault(skip.reason, []).append(skip)
    for reason, skips in by_reason.items():
        for group in [skips] if len(skips) > _FILES_LISTED else [[skip] for skip in skips]:
            records = counted(sum(skip.count for skip in group), "record")
            files = f" in {len(group):,} files" if len(group) > 1 else ""
            yield f"Skipped {records}{files}: {reason} (first: {group[0].first})."


def _merged(
    recordings: Sequence[Recording], sentences_of: Callable[[Recording], list[str]]
) -> Iterable[str]:
    """Each sentence once, with its figure summed over the files."""
    totals: Counter[str] = Counter()
    for recording in recordings:
        totals.update(recording.counts)
    sentences: dict[str, None] = {}
    for recording in recordings:
        summed = {
            sentence.format(f"{count:,}"): sentence.format(f"{totals[sentence]:,}")
            for sentence, count in recording.counts.items()
        }
        sentences |= dict.fromkeys(summed.get(each, each) for each in sentences_of(recording))
    return sentences


def _gap_notes(recordings: Sequence[Recording]) -> Iterator[str]:
    requests = sum(recording.selected for recording in recordings)
    rows = gaps_in(recordings)
    for number, row in enumerate(rows, 1):
        later = {remedy for each in rows[number:] for remedy in each.remedies}
        remedies = [remedy for remedy in row.remedies if remedy not in later]
        share = f" for {row.requests:,} of {requests:,} requests" if row.requests < requests else ""
        yield " ".join([f"{_BIAS[row.part, row.mark][0]}{share}.", row.bias, *remedies])
