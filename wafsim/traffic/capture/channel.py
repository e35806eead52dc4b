"""What the reader of any protocol is given, and what it provides."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from wafsim.model.errors import Position
from wafsim.traffic.capture.captured import Ends
from wafsim.traffic.capture.ordering import StartOrder
from wafsim.traffic.http1.inbox import Stamp
from wafsim.traffic.reading import Reading
from wafsim.traffic.tls.keylog import Secrets


@dataclass(slots=True)
class Capture:
    """What all connections of a file share. Finished requests go to `order`."""

    reading: Reading
    order: StartOrder
    secrets: Secrets


@dataclass(slots=True)
class Channel:
    """One connection, which was first seen in `packet`.

    `is_accounted_for` is set once it has shown HTTP, or has been reported as skipped.
    `is_stateful` is set if later bytes cannot be read without the earlier ones.
    """

    capture: Capture
    ends: Ends
    packet: int
    is_accounted_for: bool = False
    is_stateful: bool = False

    def skip(self, reason: str, packet: int = 0) -> None:
        """Without `packet`, the connection as a whole is meant."""
        self.is_accounted_for = True
        reading = self.capture.reading
        reading.skip(reason, Position(reading.path, packet or self.packet, "packet"))


class Talk(Protocol):
    """Reads the two inboxes of a connection."""

    @property
    def first_packet(self) -> int | None:
        """No request that is still to come out started before this packet."""

    @property
    def held_bytes(self) -> int:
        """About how much memory it takes, without the inboxes."""

    def advance(self) -> "Talk":
        """Read all that can be read. Returns the reader of what comes next, usually itself."""


class _Stamped(Protocol):
    @property
    def stamp(self) -> Stamp: ...


_Unit = TypeVar("_Unit", bound=_Stamped)


def in_packet_order(
    one: Callable[[], deque[_Unit]],
    other: Callable[[], deque[_Unit]],
    take: Callable[[_Unit, bool], bool],
) -> None:
    """Offer the units of two directions to `take`, with whether each is of the first.

    A unit that is not taken stays, and is offered again after one of the other direction.
    """
    ones, others = one(), other()
    while ones or others:
        is_first = not others or (bool(ones) and ones[0].stamp[0] <= others[0].stamp[0])
        if not take((ones if is_first else others)[0], is_first):
            is_first = not is_first
            units = ones if is_first else others
            if not (units and take(units[0], is_first)):
                return
        if is_first:
            ones.popleft()
            ones = ones or one()
        else:
            others.popleft()
            others = others or other()
