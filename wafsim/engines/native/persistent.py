"""Collections that outlive a request (IP, SESSION, ...), expiring on the recording's clock."""

from collections import OrderedDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from wafsim.engines.native.fields import Entry, Store

MAX_RECORDS = 500_000
# A log's times can step back. A record that another client's request had swept away would then be
# missed by one worker, and not by several.
_UNSWEPT_RECORDS = 50_000

Address = tuple[str, bytes]


@dataclass(frozen=True, slots=True)
class Record:
    entries: dict[bytes, Entry]
    expiries: dict[bytes, float]
    created: float
    updated: float
    updates: int
    lifetime: float

    def is_over(self, now: float) -> bool:
        return now >= self.updated + self.lifetime


class OpenCollection(Store):
    """One request's working copy of a record. Nothing is shared until it is saved."""

    __slots__ = ("address", "changed", "expiries", "record")

    def __init__(self, address: Address, record: Record, now: float, hashed: bool) -> None:
        super().__init__(address[0], hashed)
        self.address = address
        self.record = record
        self.changed = False
        self.expiries = {key: end for key, end in record.expiries.items() if end > now}
        self.by_key = {
            key: entry
            for key, entry in record.entries.items()
            if key in self.expiries or key not in record.expiries
        }

    def set(self, key: bytes, value: bytes) -> None:
        super().set(key, value)
        self.changed = True

    def delete(self, key: bytes) -> None:
        super().delete(key)
        self.changed = True

    def expire(self, key: bytes, when: float) -> None:
        self.expiries[key.lower()] = when
        self.changed = True

    def add_bookkeeping(self, now: float) -> None:
        """The variables that ModSecurity 2 keeps in every record."""
        record = self.record
        minutes = (int(now) - int(record.created)) / 60
        numbers = {
            b"CREATE_TIME": record.created,
            b"IS_NEW": record.updates == 0,
            b"LAST_UPDATE_TIME": record.updated,
            b"TIMEOUT": record.lifetime,
            b"UPDATE_COUNTER": record.updates,
            b"UPDATE_RATE": record.updates / minutes if minutes > 0 else 0,
        }
        for key, number in numbers.items():
            super().set(key, b"%d" % number)
        super().set(b"KEY", self.address[1])


class Persistence:
    def __init__(self, lifetime: float, hashed: bool) -> None:
        self._lifetime = lifetime
        self._hashed = hashed
        self._records: OrderedDict[Hashable, Record] = OrderedDict()
        self._changes: dict[Hashable, object] = {}

    def open(self, address: Address, now: float) -> OpenCollection:
        record = self._records.get(address)
        if record is None or record.is_over(now):
            record = Record({}, {}, now, now, 0, self._lifetime)
        return OpenCollection(address, record, now, self._hashed)

    def save(self, collection: OpenCollection, now: float) -> bool:
        """Returns False if a live record had to make room."""
        if not collection.changed:
            return True
        old, timeout = collection.record, collection.value(b"timeout") or b""
        sets_timeout = timeout.isdigit() and collection.value(b"key") is not None
        lifetime = int(timeout[:12]) if sets_timeout else old.lifetime
        self._changes[collection.address] = self._records[collection.address] = Record(
            collection.by_key, collection.expiries, old.created, now, old.updates + 1, lifetime
        )
        self._records.move_to_end(collection.address)
        while True:
            address, oldest = next(iter(self._records.items()))
            is_over = oldest.is_over(now)
            most = min(_UNSWEPT_RECORDS, MAX_RECORDS) if is_over else MAX_RECORDS
            if address == collection.address or len(self._records) <= most:
                return True
            del self._records[address]
            self._changes[address] = None
            if not is_over:
                return False

    def take_changes(self) -> dict[Hashable, object]:
        changes, self._changes = self._changes, {}
        return changes

    def restore(self, state: Mapping[Hashable, object]) -> None:
        records = [(key, value) for key, value in state.items() if isinstance(value, Record)]
        self._records = OrderedDict(sorted(records, key=lambda item: item[1].updated))
