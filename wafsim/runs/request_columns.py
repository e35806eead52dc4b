"""The `requests` and `wire` tables for one batch, column by column.

Many lines of a log differ only in target, time, client and size. All else is worked out once for
each such *kin*.
"""

from collections.abc import Iterable, Sequence
from operator import add
from typing import NamedTuple

from wafsim.model.exchange import Exchange, find_header
from wafsim.model.outcome import Outcome
from wafsim.runs.fingerprints import digest_but_target, fingerprints
from wafsim.runs.packed_rows import Columns
from wafsim.runs.schema import stored

MAX_URI_BYTES = 2048
OFTEN_ABSENT = ("body", "header:cookie", "response.headers", "response.body")

_MAX_TOKEN_BYTES = 256


class _Kin(NamedTuple):
    """The sizes of the request leave out its target."""

    method: bytes
    host: bytes | None
    request_bytes: int
    received_bytes: int
    response_bytes: int
    status: int | None
    digest: int | None


class RequestColumns:
    """`files` are numbered from 1. `absent_parts` are those that every request lacks."""

    def __init__(
        self, batch: Sequence[Exchange], outcomes: Sequence[Outcome], ordinals: Sequence[int]
    ) -> None:
        keys = [
            (id(e.headers), id(e.response), id(e.provenance), e.method, e.version)
            if not e.body and e.wire_received is None
            else id(e)
            for e in batch
        ]
        members = dict(zip(keys, batch, strict=True))
        kins = {key: _kin_of(exchange) for key, exchange in members.items()}
        methods, hosts, held, received, responses, statuses, digests = zip(
            *map(kins.__getitem__, keys), strict=True
        )
        self.absent_parts = _absent_from_all(members.values())
        paths = [e.position.file if e.position else None for e in batch]
        self.files = [path for path in dict.fromkeys(paths) if path is not None]
        file_numbers = {None: None} | {path: number for number, path in enumerate(self.files, 1)}
        numbers, targets = range(1, len(batch) + 1), [e.uri for e in batch]
        sizes = list(map(len, targets))
        requests = [
            numbers,
            _ids(batch, ordinals),
            list(map(file_numbers.get, paths)),
            [e.position and e.position.number for e in batch],
            [e.time for e in batch],
            _stored([e.client for e in batch]),
            methods,
            hosts,
            [uri[:MAX_URI_BYTES] for uri in targets] if max(sizes) > MAX_URI_BYTES else targets,
            list(map(add, held, sizes)),
            responses,
            statuses,
            [e.label for e in batch],
            [o.status for o in outcomes],
            [o.blocked for o in outcomes],
            [o.blocking_rule for o in outcomes],
            [o.inbound_score for o in outcomes],
            [o.outbound_score for o in outcomes],
            [o.cost_ns for o in outcomes],
            [0.0 if o.cost_ns is None else 1.0 for o in outcomes],
        ]
        wire = [
            numbers,
            list(map(add, received, sizes)),
            [e.sent_bytes if e.wire_sent is None else e.wire_sent for e in batch],
            fingerprints(digests, targets),
        ]
        self.tables: dict[str, Columns] = {"requests": requests, "wire": wire}


def _kin_of(exchange: Exchange) -> _Kin:
    host, target = find_header(exchange.headers, b"host"), len(exchange.uri)
    held = exchange.request_bytes
    return _Kin(
        exchange.method[:_MAX_TOKEN_BYTES],
        host and host[:_MAX_TOKEN_BYTES],
        held - target,
        exchange.received_for(held) - target,
        exchange.response_bytes,
        None if exchange.response is None else exchange.response.status,
        digest_but_target(exchange),
    )


def _absent_from_all(exchanges: Iterable[Exchange]) -> list[str]:
    alike = {
        (id(e.provenance), e.response is None, find_header(e.headers, b"cookie") is None): e
        for e in exchanges
    }
    return [part for part in OFTEN_ABSENT if all(e.mark(part) == "absent" for e in alike.values())]


def _ids(batch: Sequence[Exchange], ordinals: Sequence[int]) -> Sequence[object]:
    ids = _stored([e.id for e in batch])
    if not ordinals:
        return ids
    return [each or ordinal for each, ordinal in zip(ids, ordinals, strict=True)]


def _stored(texts: Sequence[str | None]) -> Sequence[object]:
    return texts if "".join(filter(None, texts)).isascii() else list(map(stored, texts))
