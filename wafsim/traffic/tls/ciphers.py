"""Opens one record, given its keys and number. Only this module uses `cryptography`."""

import hmac
from collections.abc import Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESCCM, AESGCM, ChaCha20Poly1305

from wafsim.traffic.tls.suites import Suite

# From a record's number, header and body to its plain text. None if it is not authentic.
Opener = Callable[[int, bytes, bytes], bytes | None]

_BLOCK_BYTES = 16
_NONCE_BYTES = 12
_EXPLICIT_NONCE_BYTES = 8


def aead(suite: Suite, key: bytes, iv: bytes, *, is_tls13: bool) -> Opener:
    """With a short `iv`, each record carries the rest of its nonce."""
    tag_bytes = 8 if suite.mode == "CCM_8" else 16
    if suite.mode == "GCM":
        decrypt = AESGCM(key).decrypt
    elif suite.mode == "POLY1305":
        decrypt = ChaCha20Poly1305(key).decrypt
    else:
        decrypt = AESCCM(key, tag_bytes).decrypt
    mask = int.from_bytes(iv)

    def open_record(number: int, header: bytes, body: bytes) -> bytes | None:
        if len(iv) == _NONCE_BYTES:
            nonce = (mask ^ number).to_bytes(_NONCE_BYTES)
        else:
            nonce, body = iv + body[:_EXPLICIT_NONCE_BYTES], body[_EXPLICIT_NONCE_BYTES:]
        if len(body) < tag_bytes:
            return None
        context = header if is_tls13 else _context(number, header, len(body) - tag_bytes)
        try:
            return decrypt(nonce, body, context)
        except InvalidTag:
            return None

    return open_record


def cbc(suite: Suite, key: bytes, mac_key: bytes, *, encrypts_then_macs: bool) -> Opener:
    # A record starts with its IV. Decrypted as a block, it sets up the chain for the others.
    decrypt = Cipher(algorithms.AES(key), modes.CBC(bytes(_BLOCK_BYTES))).decryptor().update
    mac_bytes = len(mac_key)

    def verified(number: int, header: bytes, signed: bytes) -> bytes | None:
        data, mac = signed[:-mac_bytes], signed[-mac_bytes:]
        expected = hmac.digest(mac_key, _context(number, header, len(data)) + data, suite.mac)
        return data if mac == expected else None

    def decrypted(body: bytes) -> bytes:
        if len(body) % _BLOCK_BYTES or len(body) < 2 * _BLOCK_BYTES:
            return b""
        padded = decrypt(body)
        return padded[_BLOCK_BYTES : -1 - padded[-1]]

    def open_record(number: int, header: bytes, body: bytes) -> bytes | None:
        if not encrypts_then_macs:
            return verified(number, header, decrypted(body))
        encrypted = verified(number, header, body)
        return None if encrypted is None else decrypted(encrypted)

    return open_record


def _context(number: int, header: bytes, length: int) -> bytes:
    return number.to_bytes(8) + header[:3] + length.to_bytes(2)
