"""The values of a JSON record as the bytes that they stand for."""

from typing import Any

from wafsim.traffic.logs.dialect import Record
from wafsim.traffic.loose_json import as_bytes

# What Caddy, Traefik and AWS WAF log in place of a secret.
REDACTED = b"REDACTED"


def text_of(value: Any) -> bytes:
    """Empty for anything but a string or a number."""
    if type(value) is str:
        return as_bytes(value)
    return repr(value).encode().removesuffix(b".0") if type(value) in (int, float) else b""


def object_of(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
