"""The job behind `wafsim convert`."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from wafsim.model.display import counted
from wafsim.model.errors import Position, WafsimError
from wafsim.model.exchange import Exchange
from wafsim.model.recording import Recording
from wafsim.runs.outputs import check_outputs, staged_output
from wafsim.traffic import ReadOptions, Source, SpooledTraffic, Traffic, trace_line

# Replaying and anonymizing are imported when they are asked for: a plain conversion starts faster.
if TYPE_CHECKING:
    from wafsim.workflows.verdict_check import VerdictChanges, VerdictCheck

_KEY_BYTES = 32
_SHORTEST_KEY_BYTES = 16
_LONGEST_KEY_BYTES = 4096


@dataclass(frozen=True, slots=True)
class ConvertJob:
    """`key_file` and `check` belong to `anonymize`. Without the file, each job has a new key."""

    sources: Sequence[Source]
    out: Path
    reading: ReadOptions
    anonymize: bool = False
    key_file: str | None = None
    check: "VerdictCheck | None" = None


@dataclass(slots=True)
class Conversion:
    recordings: list[Recording]
    notes: list[str] = field(default_factory=list)
    changes: "VerdictChanges | None" = None


def convert_traffic(job: ConvertJob) -> Conversion:
    traffic = Traffic(job.sources, job.reading)
    rule_files = job.check.files if job.check else ()
    key_file = [Path(job.key_file)] if job.key_file else []
    check_outputs([job.out], chain(traffic.inputs, rule_files, key_file))
    conversion = Conversion(traffic.recordings)
    with staged_output(job.out) as staged:
        if not job.anonymize:
            _write(traffic, staged)
            return conversion
        with closing(SpooledTraffic(traffic)) as spooled:
            conversion.notes = _write_anonymized(spooled, _key(job.key_file), staged)
            if job.check:
                conversion.changes = job.check.changes(spooled, Traffic([Source(str(staged))]))
    return conversion


def _write(exchanges: Iterable[Exchange], path: Path) -> None:
    with path.open("wb", buffering=2**18) as file:
        file.writelines(map(trace_line, exchanges))


def _write_anonymized(traffic: SpooledTraffic, key: bytes, path: Path) -> list[str]:
    from wafsim.traffic.anonymize import Anonymizer

    anonymizer = Anonymizer(key)
    for exchange in traffic:
        anonymizer.learn(exchange)
    _write(map(anonymizer.anonymize, traffic), path)
    notes = [
        "Addresses, credentials, cookie values and e-mail addresses are replaced. Names, free "
        "text and secrets under unusual names are not: read the trace before you publish it."
    ]
    for count, sentence in (
        (anonymizer.compressed_bodies, "Compressed bodies, which are replaced by noise: {}."),
        (anonymizer.binary_bodies, "Binary bodies, such as uploaded files, which are kept: {}."),
    ):
        notes += [sentence.format(f"{count:,}")] if count else []
    return notes


def _key(path: str | None) -> bytes:
    if path is None:
        return os.urandom(_KEY_BYTES)
    try:
        with open(path, "rb") as file:
            key = file.read(_LONGEST_KEY_BYTES).strip()
    except OSError as error:
        raise WafsimError(f"cannot read it: {error.strerror}", Position(path)) from None
    if len(key) < _SHORTEST_KEY_BYTES:
        cause = f"a key of {counted(len(key), 'byte')} can be guessed; use `openssl rand -hex 32`"
        raise WafsimError(cause, Position(path))
    return key
