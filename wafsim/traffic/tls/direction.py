"""One direction of a TLS connection: cuts its bytes into records, and opens them.

A record is tried with the keys in use and then with those that follow, so no change of keys has
to be seen. After a loss it is also tried with each number that it may have.
"""

import re
from collections import deque
from typing import NamedTuple

from wafsim.traffic.http1.inbox import Inbox, Stamp
from wafsim.traffic.tls import limits
from wafsim.traffic.tls.keys import Keys, Stage

LOSS, CHANGE_CIPHER_SPEC, ALERT, HANDSHAKE, DATA = 0, 20, 21, 22, 23

_HEADER = re.compile(rb"[\x14-\x17]\x03[\x00-\x04][\x00-\x48]")
_LATER_HEADER = re.compile(rb"[\x14-\x17]\x03(?:\x03[\x00-\x48]|\x03?\Z)")
_HEADER_BYTES = 5
_SMALLEST_RECORD_BYTES = 14
# How much plain text lost records held is unknown. No length in HTTP reaches over such a gap.
_UNKNOWN_SIZE = 1 << 62


class Record(NamedTuple):
    """`end` is its end's offset in the stream. A LOSS stands for bytes that are in no record."""

    stamp: Stamp
    kind: int
    end: int
    header: bytes = b""
    body: bytes = b""


class Direction:
    """`done` is the offset up to which records are taken; `data_end`, of the last with data."""

    def __init__(self, encrypted: Inbox) -> None:
        self.encrypted = encrypted
        self.plain = Inbox()
        self.records: deque[Record] = deque()
        self.keys: list[Keys] = []
        self.handshake = bytearray()
        self.done = self.data_end = self.failures = 0
        self.is_encrypted = self.has_lost = self._has_gap = False
        self.stage: Stage | None = None
        self._missed = 0

    def cut_records(self) -> deque[Record]:
        inbox, records = self.encrypted, self.records
        if records:
            return records
        while inbox.stamps:
            buffer = inbox.buffer
            if len(buffer) >= _HEADER_BYTES and not _HEADER.match(buffer):
                found = _LATER_HEADER.search(buffer, 1)
                stamp = inbox.stamp
                inbox.drop(found.start() if found else len(buffer))
                records.append(Record(stamp, LOSS, inbox.offset))
            elif len(buffer) >= (size := _HEADER_BYTES + int.from_bytes(buffer[3:_HEADER_BYTES])):
                raw = bytes(buffer[:size])
                header, body = raw[:_HEADER_BYTES], raw[_HEADER_BYTES:]
                records.append(Record(inbox.stamp, raw[0], inbox.offset + size, header, body))
                inbox.drop(size)
            elif inbox.is_stalled:
                stamp = inbox.stamp
                inbox.drop(len(buffer))
                inbox.pass_gap()
                records.append(Record(stamp, LOSS, inbox.offset))
            else:
                break
        return records

    def open(self, record: Record) -> bytes | None:
        """Leaves a gap in `plain` for what was lost before the record, or for the record itself."""
        for index, keys in enumerate(self.keys):
            for number in range(keys.number, keys.number + self._missed + 1):
                plain = keys.open(number, record.header, record.body)
                if plain is None:
                    continue
                has_skipped = number > max(keys.number, keys.first_data)
                if keys.stage is Stage.DATA and has_skipped and not self._has_gap:
                    self.leave_gap(record.stamp)
                del self.keys[:index]
                keys.number, self.stage = number + 1, keys.stage
                self._missed = self.failures = 0
                self.has_lost = self._has_gap = False
                return plain
            is_in_use = index == 0 and self.stage is Stage.DATA
            if is_in_use and len(self.keys) == 1 and (updated := keys.updated()):
                self.keys.append(updated)
        self.failures += 1
        self._miss(record, 1)
        return None

    def lose(self, loss: Record) -> None:
        self.has_lost = self.is_encrypted = True
        self._miss(loss, (loss.end - self.done) // _SMALLEST_RECORD_BYTES + 1)

    def leave_gap(self, stamp: Stamp) -> None:
        self._has_gap = True
        if not self.plain.closed:
            self.plain.feed_gap(_UNKNOWN_SIZE, Stamp(stamp.packet, stamp.time))

    def _miss(self, record: Record, most_records: int) -> None:
        self._missed = min(self._missed + most_records, limits.MAX_LOST_RECORDS)
        self.handshake.clear()
        self.data_end = record.end
        if self.stage is Stage.DATA:
            self.leave_gap(record.stamp)
