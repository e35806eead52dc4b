"""Puts fragmented IP packets together again. Where fragments overlap, the lowest wins."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from wafsim.traffic.capture import limits

_LONGEST_PACKET = 65_535


class Fragment(NamedTuple):
    """`data` is shorter than `size` if the capture cut it."""

    offset: int
    size: int
    is_last: bool
    data: bytes


@dataclass(slots=True)
class _Packet:
    number: int
    time: float
    fragments: dict[int, Fragment] = field(default_factory=dict)
    received: int = 0
    size: int | None = None
    # Once it is whole, only what tells a copy of a fragment.
    digests: set[int] = field(default_factory=set)
    is_wanted: bool = True


class Fragments:
    """`give_up` gets the number of the first fragment of each packet that stays incomplete."""

    def __init__(self, give_up: Callable[[int], None]) -> None:
        self._packets: OrderedDict[Hashable, _Packet] = OrderedDict()
        self._give_up = give_up

    def add(
        self, key: Hashable, fragment: Fragment, number: int, time: float
    ) -> tuple[bytes, int] | None:
        """If this completes a payload: what was captured of its start, and its whole size."""
        packet = self._packets.get(key)
        if packet is not None and abs(time - packet.time) <= limits.FRAGMENT_SECONDS:
            same_place = packet.fragments.get(fragment.offset)
            if same_place == fragment or hash(fragment) in packet.digests:
                return None
            if same_place or packet.digests:
                packet = None  # The sender has used the id again.
        else:
            packet = None
        if packet is None:
            self._drop(key)
            if len(self._packets) >= limits.MAX_FRAGMENTED_PACKETS:
                self._drop(next(iter(self._packets)))
            packet = self._packets[key] = _Packet(number, time)
        if len(packet.fragments) >= limits.MAX_FRAGMENTS or packet.received > _LONGEST_PACKET:
            return None
        packet.fragments[fragment.offset] = fragment
        packet.received += fragment.size
        if fragment.is_last:
            packet.size = fragment.offset + fragment.size
        return _assemble(packet)

    def ignore(self, key: Hashable) -> None:
        """The packet is of another protocol, so nothing is lost with it."""
        if packet := self._packets.get(key):
            packet.is_wanted = False

    def finish(self) -> None:
        for key in list(self._packets):
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        packet = self._packets.pop(key, None)
        if packet and packet.fragments and packet.is_wanted:
            self._give_up(packet.number)


def _assemble(packet: _Packet) -> tuple[bytes, int] | None:
    if packet.size is None or packet.received < packet.size:
        return None
    payload, covered = bytearray(), 0
    for offset, size, _, data in sorted(packet.fragments.values()):
        if offset > covered:
            return None
        if offset <= len(payload):
            payload += data[len(payload) - offset :]
        covered = max(covered, offset + size)
    packet.digests = set(map(hash, packet.fragments.values()))
    packet.fragments = {}
    return (bytes(payload[: packet.size]), packet.size) if packet.is_wanted else None
