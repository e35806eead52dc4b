"""Derives each direction's keys from the logged secrets, in the order in which they are used."""

import hashlib
import hmac
from dataclasses import dataclass
from enum import Enum, auto

from wafsim.traffic.tls import ciphers
from wafsim.traffic.tls.handshake import ServerHello
from wafsim.traffic.tls.keylog import Label
from wafsim.traffic.tls.suites import Suite


class Stage(Enum):
    EARLY = auto()
    HANDSHAKE = auto()
    DATA = auto()


_TLS13_CLIENT = (
    (Label.CLIENT_EARLY_TRAFFIC_SECRET, Stage.EARLY),
    (Label.CLIENT_HANDSHAKE_TRAFFIC_SECRET, Stage.HANDSHAKE),
    (Label.CLIENT_TRAFFIC_SECRET_0, Stage.DATA),
)
_TLS13_SERVER = (
    (Label.SERVER_HANDSHAKE_TRAFFIC_SECRET, Stage.HANDSHAKE),
    (Label.SERVER_TRAFFIC_SECRET_0, Stage.DATA),
)


@dataclass(slots=True)
class Keys:
    """`number` is that of the next record, and `first_data` that of the first to hold data."""

    stage: Stage
    open: ciphers.Opener
    first_data: int = 0
    number: int = 0
    source: tuple[Suite, bytes] | None = None

    def updated(self) -> "Keys | None":
        """Those that follow a KeyUpdate, which only TLS 1.3 has."""
        if self.source is None:
            return None
        suite, secret = self.source
        return _from_secret(self.stage, suite, _expand(suite, secret, b"traffic upd", len(secret)))


def of_tls13(suite: Suite, secrets: dict[int, bytes]) -> tuple[list[Keys], list[Keys]]:
    """The client's and the server's."""
    client, server = (
        [_from_secret(stage, suite, secrets[label]) for label, stage in stages if label in secrets]
        for stages in (_TLS13_CLIENT, _TLS13_SERVER)
    )
    return client, server


def of_tls12(
    suite: Suite, master_secret: bytes, client_random: bytes, hello: ServerHello
) -> tuple[list[Keys], list[Keys]]:
    mac_bytes = hashlib.new(suite.mac).digest_size if suite.mac else 0
    iv_bytes = 12 if suite.mode == "POLY1305" else 4
    sizes = (mac_bytes, mac_bytes, suite.key_bytes, suite.key_bytes, iv_bytes, iv_bytes)
    seed = chained = b"key expansion" + hello.random + client_random
    block, parts = b"", []
    for size in sizes:
        while len(block) < size:
            chained = hmac.digest(master_secret, chained, suite.digest)
            block += hmac.digest(master_secret, chained + seed, suite.digest)
        parts.append(block[:size])
        block = block[size:]

    def keys(mac_key: bytes, key: bytes, iv: bytes) -> list[Keys]:
        if suite.mode == "CBC":
            opener = ciphers.cbc(suite, key, mac_key, encrypts_then_macs=hello.encrypts_then_macs)
        else:
            opener = ciphers.aead(suite, key, iv, is_tls13=False)
        return [Keys(Stage.DATA, opener, first_data=1)]  # Record 0 is Finished.

    return keys(*parts[0::2]), keys(*parts[1::2])


def _from_secret(stage: Stage, suite: Suite, secret: bytes) -> Keys:
    key, iv = _expand(suite, secret, b"key", suite.key_bytes), _expand(suite, secret, b"iv", 12)
    return Keys(stage, ciphers.aead(suite, key, iv, is_tls13=True), source=(suite, secret))


def _expand(suite: Suite, secret: bytes, label: bytes, size: int) -> bytes:
    """HKDF-Expand-Label without a context, for no more than one block."""
    info = size.to_bytes(2) + bytes([6 + len(label)]) + b"tls13 " + label + b"\0"
    return hmac.digest(secret, info + b"\x01", suite.digest)[:size]
