"""Reads the few handshake messages that decryption depends on."""

from collections.abc import Iterator
from typing import NamedTuple

from wafsim.traffic.tls import limits

CLIENT_HELLO, SERVER_HELLO, END_OF_EARLY_DATA, ENCRYPTED_EXTENSIONS = 1, 2, 5, 8
TLS12, TLS13 = 0x0303, 0x0304
_ENCRYPT_THEN_MAC, _EARLY_DATA, _SUPPORTED_VERSIONS = 22, 42, 43
_RANDOM = slice(2, 34)


class ClientHello(NamedTuple):
    random: bytes
    offers_early_data: bool


class ServerHello(NamedTuple):
    """A HelloRetryRequest passes for one: it names the same version and suite."""

    random: bytes
    version: int
    suite: int
    is_compressed: bool
    encrypts_then_macs: bool


def messages(pending: bytearray) -> Iterator[tuple[int, bytes]]:
    """Takes each whole message from the start of `pending`, and gives its type and body."""
    while len(pending) >= 4:
        end = 4 + int.from_bytes(pending[1:4])
        if end > limits.MAX_HANDSHAKE_BYTES:
            pending.clear()
        if len(pending) < end:
            return
        kind, body = pending[0], bytes(pending[4:end])
        del pending[:end]
        yield kind, body


def client_hello(body: bytes) -> ClientHello:
    at = _RANDOM.stop
    for length_bytes in (1, 2, 1):  # Session id, suites, compression methods
        at += length_bytes + int.from_bytes(body[at : at + length_bytes])
    return ClientHello(body[_RANDOM], _EARLY_DATA in _extensions(body[at:]))


def server_hello(body: bytes) -> ServerHello:
    at = _RANDOM.stop + 1 + int.from_bytes(body[_RANDOM.stop : _RANDOM.stop + 1])
    extensions = _extensions(body[at + 3 :])
    return ServerHello(
        body[_RANDOM],
        int.from_bytes(extensions.get(_SUPPORTED_VERSIONS, body[:2])),
        int.from_bytes(body[at : at + 2]),
        body[at + 2 : at + 3] != b"\0",
        _ENCRYPT_THEN_MAC in extensions,
    )


def accepts_early_data(encrypted_extensions: bytes) -> bool:
    return _EARLY_DATA in _extensions(encrypted_extensions)


def _extensions(block: bytes) -> dict[int, bytes]:
    found, at = {}, 2
    while at + 4 <= len(block):
        end = at + 4 + (block[at + 2] << 8 | block[at + 3])
        found[block[at] << 8 | block[at + 1]] = block[at + 4 : end]
        at = end
    return found
