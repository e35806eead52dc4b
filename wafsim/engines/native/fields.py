"""Collections of named values. Keys ignore case, and every entry carries its full name."""

from collections.abc import Iterable
from itertools import count

Entry = tuple[bytes, bytes]

# The sizes through which libstdc++ grows a table that was made for ten entries.
_BUCKET_COUNTS = (11, 23, 47, 97, 199, 409, 823, 1741, 3739, 7517, 15173, 30727, 62233)
_STORE_BUCKETS = 1031
FIRST_BUCKETS = _BUCKET_COUNTS[0]


class Fields:
    """A collection filled from traffic, such as ARGS. A key may repeat."""

    __slots__ = ("_bucket_counts", "_by_key", "_hashed", "_indexed", "_walk", "entries", "prefix")

    def __init__(self, name: str, hashed: bool) -> None:
        self.prefix = name.encode() + b":"
        self.entries: list[Entry] = []
        self._hashed = hashed
        self._by_key: dict[bytes, list[Entry]] = {}
        self._indexed = 0
        self._walk: list[Entry] = []
        self._bucket_counts: tuple[int, ...] = _BUCKET_COUNTS

    def add(self, key: bytes, value: bytes) -> None:
        self.entries.append((self.prefix + key, value))

    def settle(self) -> None:
        """Does now what the first reader would have to."""
        self.get(b"")
        self.walk()

    def clear(self) -> None:
        """The table keeps the size that it has grown to, and with it another order."""
        while self._bucket_counts[0] < len(self.entries) and len(self._bucket_counts) > 1:
            self._bucket_counts = self._bucket_counts[1:]
        self.entries, self._by_key, self._indexed, self._walk = [], {}, 0, []

    def get(self, lower_key: bytes) -> list[Entry]:
        if self._indexed < len(self.entries):
            start = len(self.prefix)
            for entry in self.entries[self._indexed :]:
                self._by_key.setdefault(entry[0][start:].lower(), []).append(entry)
            self._indexed = len(self.entries)
        found = self._by_key.get(lower_key, [])
        return found[::-1] if self._hashed and len(found) > 1 else found

    def walk(self) -> list[Entry]:
        if not self._hashed or len(self.entries) < 2:
            return self.entries
        if len(self._walk) < len(self.entries):
            self._walk = hash_order(self.entries, len(self.prefix), self._bucket_counts)
        return self._walk

    def arrange(self, selected: list[Entry]) -> list[Entry]:
        return selected


class Store:
    """A collection that rules write, such as TX. A key holds one value."""

    __slots__ = ("_hashed", "by_key", "prefix")

    def __init__(self, name: str, hashed: bool) -> None:
        self.prefix = name.encode() + b":"
        self.by_key: dict[bytes, Entry] = {}
        self._hashed = hashed

    def set(self, key: bytes, value: bytes) -> None:
        lower_key = key.lower()
        known = self.by_key.get(lower_key)
        self.by_key[lower_key] = (known[0] if known else self.prefix + key, value)

    def delete(self, key: bytes) -> None:
        key = key.lower()
        if self._hashed and key in self.by_key:
            first, *others = (each for each in self.by_key if _bucket(each) == _bucket(key))
            if first == key and others:
                # The bucket keeps its place, so its next key moves up.
                order = [others[0] if each == key else each for each in self.by_key]
                self.by_key = {each: self.by_key[each] for each in order}
        self.by_key.pop(key, None)

    def value(self, lower_key: bytes) -> bytes | None:
        entry = self.by_key.get(lower_key)
        return entry[1] if entry else None

    def get(self, lower_key: bytes) -> list[Entry]:
        entry = self.by_key.get(lower_key)
        return [entry] if entry else []

    def walk(self) -> list[Entry]:
        return list(self.by_key.values())

    def arrange(self, selected: list[Entry]) -> list[Entry]:
        """Orders only what a rule selected, since a store changes too often to keep ordered."""
        if not self._hashed or len(selected) < 2:
            return selected
        buckets = [total % _STORE_BUCKETS for total in map(sum, self.by_key)]
        places, start = dict(zip(dict.fromkeys(buckets), count())), len(self.prefix)
        return sorted(selected, key=lambda entry: places[_bucket(entry[0][start:].lower())])


def _bucket(lower_key: bytes) -> int:
    return sum(lower_key) % _STORE_BUCKETS


def hash_order(entries: list[Entry], key_start: int, bucket_counts: tuple[int, ...]) -> list[Entry]:
    """The order in which libmodsecurity yields a collection.

    It decides which of several matching values ends up in MATCHED_VAR and the captures, and so
    what the next link of a chain sees. The table hashes a key to the sum of its lower-case bytes,
    links the newest bucket and the newest key first, and is read backwards.
    """
    keyed = [(entry[0][key_start:].lower(), entry) for entry in entries]
    table: dict[int, dict[bytes, list[Entry]]] = {}
    start = 0
    for buckets in bucket_counts:
        end = len(keyed) if buckets == bucket_counts[-1] else min(buckets, len(keyed))
        table = _rehashed(table, buckets) if table else table
        for key, entry in keyed[start:end]:
            table.setdefault(sum(key) % buckets, {}).setdefault(key, []).append(entry)
        if (start := end) == len(keyed):
            break
    return [entry for bucket in table.values() for same in bucket.values() for entry in same]


def _rehashed(
    table: dict[int, dict[bytes, list[Entry]]], buckets: int
) -> dict[int, dict[bytes, list[Entry]]]:
    """Keys that land in one bucket one after another keep their order; others go to its front."""
    runs: dict[int, list[list[tuple[bytes, list[Entry]]]]] = {}
    previous = None
    for key, same in _front_to_back(table):
        index = sum(key) % buckets
        if index != previous:
            runs.setdefault(index, []).append([])
        runs[index][-1].append((key, same))
        previous = index
    return {
        index: dict(item for run in bucket for item in reversed(run))
        for index, bucket in runs.items()
    }


def _front_to_back(
    table: dict[int, dict[bytes, list[Entry]]],
) -> Iterable[tuple[bytes, list[Entry]]]:
    return (item for bucket in reversed(table.values()) for item in reversed(bucket.items()))
