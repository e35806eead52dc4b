"""Writes values as clients do, in each style and content type."""

import json
from itertools import chain
from urllib.parse import quote, urlencode

BOUNDARY = "b0undary"
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"

_DELIMITERS = {"form": ",", "spaceDelimited": " ", "pipeDelimited": "|"}


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


def _pieces(value, explode):
    if isinstance(value, dict):
        pairs = [(key, as_text(each)) for key, each in value.items()]
        return ["=".join(pair) for pair in pairs] if explode else list(chain(*pairs))
    return [as_text(each) for each in (value if isinstance(value, list) else [value])]


def in_path_or_header(name, value, style, explode):
    pieces = _pieces(value, explode)
    if style == "label":
        return "." + ("." if explode else ",").join(pieces)
    if style == "matrix" and explode:
        return "".join(f";{p}" if isinstance(value, dict) else f";{name}={p}" for p in pieces)
    return (f";{name}=" if style == "matrix" else "") + ",".join(pieces)


def as_pairs(name, value, style, explode):
    if style == "deepObject" and isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return [p for key, each in members for p in as_pairs(f"{name}[{key}]", each, style, True)]
    if explode and isinstance(value, dict):
        return [(key, as_text(each)) for key, each in value.items()]
    if explode or style == "deepObject":
        return [(name, piece) for piece in _pieces(value, True)]
    return [(name, _DELIMITERS[style].join(_pieces(value, False)))]


def as_body(value, media_type, encoding):
    """The Content-Type and the bytes."""
    if media_type not in (FORM, MULTIPART):
        return media_type, (json.dumps(value) if "json" in media_type else as_text(value)).encode()
    pairs = []
    for name, each in value.items():
        if style := encoding.get(name, {}).get("style"):
            pairs += as_pairs(name, each, style, encoding[name].get("explode", style == "form"))
        else:
            pairs += ((name, item) for item in (each if isinstance(each, list) else [each]))
    if media_type == FORM:
        return FORM, urlencode([(name, as_text(each)) for name, each in pairs]).encode()
    parts = [
        f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"\r\n'
        + ("Content-Type: application/json\r\n" if isinstance(each, dict) else "")
        + f"\r\n{as_text(each)}\r\n"
        for name, each in pairs
    ]
    return f"{MULTIPART}; boundary={BOUNDARY}", f"{''.join(parts)}--{BOUNDARY}--\r\n".encode()


def escaped(text):
    return quote(text, safe=";=,")
