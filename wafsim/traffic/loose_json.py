"""JSON as servers and browsers write it: with bytes that are not UTF-8, and with repeated keys."""

import json
from typing import Any

from wafsim.model.errors import WafsimError


class Repeating(dict[str, Any]):
    """An object in which a key repeats. The dictionary has its last value; `pairs` has them all."""

    __slots__ = ("pairs",)

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    obj = dict(pairs)
    return obj if len(obj) == len(pairs) else Repeating(pairs)


DECODER = json.JSONDecoder(object_pairs_hook=_object, strict=False)
# What the decoder raises for deep nesting, a huge value or a number of thousands of digits.
TOO_COMPLEX = (RecursionError, MemoryError, ValueError)


def load_line(line: bytes) -> Any:
    """`as_bytes` gives each string of the result back as the bytes that it stood for."""
    return decode_line(DECODER, line.decode("utf-8", "surrogateescape"))


def decode_line(decoder: json.JSONDecoder, text: str) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        if is_cut_off(error):
            raise WafsimError("the line is cut off inside its JSON") from None
        raise WafsimError(f"the line is not JSON ({error.msg.removesuffix(' at')})") from None
    except RecursionError:
        raise WafsimError("the line's JSON is nested too deeply") from None
    except MemoryError:
        raise WafsimError("the line's JSON does not fit in memory") from None
    except ValueError:
        raise WafsimError("the line holds a number with too many digits") from None


def is_cut_off(error: json.JSONDecodeError) -> bool:
    return error.pos >= len(error.doc) or error.msg.startswith("Unterminated")


def pairs(obj: dict[str, Any]) -> list[tuple[str, Any]]:
    return obj.pairs if isinstance(obj, Repeating) else list(obj.items())


def as_bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        # Half of a UTF-16 pair, left where a program cut a string.
        return b"".join(
            char.encode("utf-8", "surrogateescape" if "\udc80" <= char <= "\udcff" else "replace")
            for char in text
        )


def scalar_bytes(value: object) -> bytes:
    """Empty for anything but a string or a number."""
    if isinstance(value, str):
        return as_bytes(value)
    return str(value).encode() if type(value) in (int, float) else b""


def object_of(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
