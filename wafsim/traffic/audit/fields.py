"""Reads a JSON record in which any field may be missing, or of another type than usual."""

from typing import Any

from wafsim.model.exchange import Headers
from wafsim.traffic.loose_json import as_bytes, object_of, pairs, scalar_bytes


class Fields:
    """A JSON object, or nothing."""

    def __init__(self, value: Any) -> None:
        self._values = object_of(value)

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def __getitem__(self, key: str) -> "Fields":
        return Fields(self._values.get(key))

    def is_true(self, key: str) -> bool:
        return self._values.get(key) is True

    def text(self, key: str) -> bytes:
        return scalar_bytes(self._values.get(key))

    def number(self, key: str) -> int:
        digits = self.text(key).removesuffix(b".0")
        return int(digits) if digits.isdigit() and len(digits) < 10 else 0

    def texts(self, key: str) -> list[bytes]:
        return [scalar_bytes(each) for each in _list(self._values.get(key))]

    def objects(self, key: str) -> list["Fields"]:
        return [Fields(each) for each in _list(self._values.get(key))]

    def headers(self, key: str) -> Headers | None:
        """An object's keys may repeat or have lists of values; OCSF has a list of objects."""
        value = self._values.get(key)
        if isinstance(value, list):
            return tuple((each.text("name"), each.text("value")) for each in self.objects(key))
        if not isinstance(value, dict):
            return None
        return tuple(
            (as_bytes(name), scalar_bytes(one))
            for name, values in pairs(value)
            for one in _list(values)
        )


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
