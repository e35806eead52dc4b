"""Strict JSON from hostile bytes, as values that jsonschema-rs can take."""

import codecs
import json
import math
import re
from typing import Any, NoReturn

from wafsim.engines.openapi.limits import MAX_JSON_DEPTH
from wafsim.engines.openapi.wire.errors import MalformedError, OverLimitError

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(
    r"\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<lone>ud[89a-f][0-9a-f]{2}))", re.I
)
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def parse_json(data: bytes) -> Any:
    try:
        text = data.removeprefix(codecs.BOM_UTF8).decode()
        value = _DECODER.decode(without_lone_surrogates(text))
    except UnicodeDecodeError:
        raise MalformedError("is not valid JSON: it is not UTF-8") from None
    except json.JSONDecodeError:
        raise MalformedError("is not valid JSON") from None
    except ValueError:
        raise _too_large() from None
    except RecursionError:
        raise _too_deep() from None
    if len(data) > 2 * MAX_JSON_DEPTH and _is_too_deep(data):
        raise _too_deep()
    return value


def without_lone_surrogates(text: str) -> str:
    """JSON's grammar allows them, and Rust's strings do not."""
    if "\\" not in text or not _SURROGATE.search(text):
        return text
    return _ESCAPE.sub(lambda escape: r"\ufffd" if escape["lone"] else escape[0], text)


def _is_too_deep(data: bytes) -> bool:
    """For valid JSON. Walking the values would take longer than parsing them did."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = data.translate(_AS_SQUARE, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])
    for levels_left in range(MAX_JSON_DEPTH, 0, -1):
        if len(brackets) <= 2 * levels_left:
            return False
        brackets = brackets.replace(b"[]", b"")
    return bool(brackets)


def _finite(text: str) -> float:
    # jsonschema-rs would take infinity for null.
    if math.isinf(number := float(text)):
        raise _too_large()
    return number


def _refuse_constant(_: str) -> NoReturn:
    raise MalformedError("is not valid JSON: it holds NaN or Infinity")


def _too_large() -> OverLimitError:
    return OverLimitError("size of a JSON number", "holds a number that is too large")


def _too_deep() -> OverLimitError:
    return OverLimitError("JSON depth", f"is nested more than {MAX_JSON_DEPTH} deep")


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_refuse_constant)
