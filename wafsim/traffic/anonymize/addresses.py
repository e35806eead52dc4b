"""Replaces IP addresses by others that are written as long.

Addresses of one network stay in one network, and a private or loopback address stays one.
"""

import re
import struct
from collections.abc import Container
from functools import cache, lru_cache
from ipaddress import IPv6Address

from wafsim.traffic.anonymize.scrambling import Scrambler

_OCTET = rb"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
IPV4 = re.compile(rb"(?<![0-9])(?<![0-9]\.)%s(?:\.%s){3}(?!\.?[0-9])" % (_OCTET, _OCTET))
IPV6 = re.compile(rb"(?<![\w:])[0-9A-Fa-f]{0,4}+(?::[0-9A-Fa-f]{0,4}){2,7}(?<![^:]:)(?!\w|\.\d)")
# First octets that say what kind of address follows, and the second octets that decide it.
_SPECIAL_FIRST = frozenset([0, 10, 100, 127, 169, 172, 192, *range(224, 256)])
_SPECIAL_SECOND = {
    100: range(64, 128),
    169: range(254, 255),
    172: range(16, 32),
    192: range(168, 169),
}
_RANKS = struct.Struct(">256I")


class AddressScrambler:
    def __init__(self, scrambler: Scrambler) -> None:
        self._scrambler = scrambler
        self.ipv4 = lru_cache(maxsize=4096)(self._ipv4)

    def _ipv4(self, address: bytes) -> bytes:
        octets = [int(octet) for octet in address.split(b".")]
        new = []
        for at, octet in enumerate(octets):
            second = _SPECIAL_SECOND.get(octets[0], ()) if at == 1 else ()
            special = _SPECIAL_FIRST if at == 0 else second
            if at == 0 and octet in special:
                new.append(octet)
                continue
            # A keyed cycle through the peers, so that one known address gives no other away.
            ranks = _RANKS.unpack(self._scrambler.noise(b"ipv4" + bytes(octets[:at]), _RANKS.size))
            cycle = sorted(_peers(octet, special), key=ranks.__getitem__)
            new.append(cycle[cycle.index(octet) - 1])
        return b"%d.%d.%d.%d" % tuple(new)

    def ipv6(self, address: bytes) -> bytes:
        """The first group, which names a registry or a scope, stays, and so do zeros."""
        try:
            packed = IPv6Address(address.decode()).packed
        except ValueError:
            return address
        groups = address.split(b":")
        gap = groups.index(b"") if b"" in groups else len(groups)
        for at, group in enumerate(groups):
            place = at if at < gap else 8 - (len(groups) - at)
            if place and (digits := [int(char, 16) for char in group.lstrip(b"0").decode()]):
                digits[0] -= 1
                bases = [15] + [16] * (len(digits) - 1)
                digits = self._scrambler.other(digits, bases, b"ipv6" + packed[: 2 * place])
                digits[0] += 1
                groups[at] = b"".join(b"%x" % digit for digit in digits).zfill(len(group))
        new = b":".join(groups)
        return new.upper() if address.isupper() else new


@cache
def _peers(octet: int, special: Container[int]) -> list[int]:
    """The values that may stand in an octet's place."""
    return [
        peer
        for peer in range(256)
        if len(str(peer)) == len(str(octet)) and (peer in special) == (octet in special)
    ]
