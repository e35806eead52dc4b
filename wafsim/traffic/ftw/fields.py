"""The values of a test's keys. One of the wrong kind is an error that names its key."""

import base64
from collections.abc import Collection
from typing import Any

from wafsim.model.errors import WafsimError
from wafsim.traffic.loose_json import as_bytes

Fields = dict[str, Any]


def section(fields: Fields, key: str, known: Collection[str] | None = None) -> Fields:
    """A misspelt key would silently weaken a test, so one that is not `known` is refused."""
    value = fields.get(key) or {}
    if not isinstance(value, dict):
        raise WafsimError(f'"{key}" must be a mapping')
    for name in value:
        if known is not None and name not in known:
            raise WafsimError(f'"{key}" has the unknown key "{name[:40]}"')
    return value


def text(fields: Fields, key: str, default: bytes = b"") -> bytes:
    value = fields.get(key)
    if isinstance(value, list | dict):
        raise WafsimError(f'"{key[:40]}" must be a string')
    return default if value is None else as_bytes(str(value))


def texts(fields: Fields, key: str) -> list[bytes]:
    """One string stands for a list of one."""
    value = fields.get(key)
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [text({key: item}, key) for item in items]


def flag(fields: Fields, key: str, *, default: bool = False) -> bool:
    value = text(fields, key).lower()
    if value not in (b"", b"true", b"yes", b"on", b"false", b"no", b"off"):
        raise WafsimError(f'"{key}" must be true or false')
    return value in (b"true", b"yes", b"on") if value else default


def decoded(fields: Fields, key: str) -> bytes:
    try:
        return base64.b64decode(b"".join(text(fields, key).split()), validate=True)
    except ValueError:
        raise WafsimError(f'"{key}" is not valid base64') from None
