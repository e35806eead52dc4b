"""The values of a JSON record as the bytes that they stand for."""

from typing import Any

from wafsim.traffic.loose_json import scalar_bytes

# What Caddy, Traefik and AWS WAF log in place of a secret.
REDACTED = b"REDACTED"


def text_of(value: Any) -> bytes:
    """Empty for anything but a string or a number. Shippers write a whole number as `200.0`."""
    text = scalar_bytes(value)
    return text.removesuffix(b".0") if type(value) is float else text


def list_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
