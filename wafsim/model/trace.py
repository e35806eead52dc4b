"""An exchange from the JSON object that is one line of a trace.

It ignores unknown keys and takes null for a key left out, but refuses what would silently change a
result, such as a misspelt label.
"""

import base64
import json
import re

from wafsim.model.errors import WafsimError
from wafsim.model.exchange import (
    MAX_WIRE_BYTES,
    Exchange,
    Expectation,
    Headers,
    Label,
    Response,
    header_part,
    shared_provenance,
)
from wafsim.model.production import Alert, Production

MARKS = ("assumed", "truncated", "absent", "recorded")
ALERT_TEXTS = ("message", "variable", "data")
_REQUEST_PARTS = {"time", "client", "method", "uri", "version", "headers", "body"}
_PARTS = _REQUEST_PARTS | {"response", "response.headers", "response.body"}
_NO_PARTS: frozenset[str] = frozenset()
_HEADER_PREFIX = re.compile(r"\Aheaders?[:.]", re.IGNORECASE)
_PLAIN_HEADER_PART = re.compile(r"header:[a-z-]+")
_DECIMAL = re.compile(r"[0-9]+(?:\.[0-9]+)?")
END_OF_YEAR_9999 = 253_402_300_800

_Object = dict[str, object]


def exchange_from_json(obj: object) -> Exchange:
    fields = _object(obj, "an exchange")
    for key in ("method", "uri"):
        if fields.get(key) is None:
            raise WafsimError(f'"{key}" is missing')
    is_marked = not fields.keys().isdisjoint(MARKS)
    marks = [_parts(fields.get(mark), mark) for mark in MARKS] if is_marked else [_NO_PARTS] * 4
    response = _response(fields.get("response"))
    if response is None and fields.get("status") is not None:
        response = Response(_integer(fields["status"], '"status"', 999))
        marks[MARKS.index("absent")] |= {"response.headers", "response.body"}
    version, identifier = fields.get("version"), fields.get("id")
    sent, received = fields.get("wire_sent"), fields.get("wire_received")
    return Exchange(
        method=_bytes(fields["method"], '"method"'),
        uri=_bytes(fields["uri"], '"uri"'),
        version=b"HTTP/1.1" if version is None else _bytes(version, '"version"'),
        headers=_headers(fields.get("headers"), '"headers"'),
        body=_body(fields, ""),
        response=response,
        id="" if identifier is None else _identifier(identifier, '"id"'),
        time=_time(fields.get("time")),
        client=_address(fields, "client"),
        client_port=_port(fields, "client_port"),
        server=_address(fields, "server"),
        server_port=_port(fields, "server_port"),
        label=_label(fields.get("label")),
        expect=_expectation(fields.get("expect")),
        provenance=shared_provenance(*marks),
        production=_production(fields.get("production")),
        wire_sent=None if sent is None else _integer(sent, '"wire_sent"', MAX_WIRE_BYTES),
        wire_received=None
        if received is None
        else _integer(received, '"wire_received"', MAX_WIRE_BYTES),
    )


def _wrong(what: str, expected: str, value: object) -> WafsimError:
    if isinstance(value, list | dict):
        found = f"a list of {len(value)}" if isinstance(value, list) else "an object"
    else:
        found = json.dumps(value, default=repr)
        found = found if len(found) <= 40 else found[:37] + "..."
    return WafsimError(f"{what} must be {expected}, not {found}")


def _object(value: object, what: str) -> _Object:
    if not isinstance(value, dict):
        raise _wrong(what, "a JSON object", value)
    return value


def _list(value: object) -> list[object]:
    """One item stands for a list of one."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _string(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise _wrong(what, "a string", value)
    return value


def _bytes(value: object, what: str) -> bytes:
    try:
        return _string(value, what).encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise WafsimError(
            f"{what} holds a lone surrogate outside \\udc80 to \\udcff, which stands for no byte"
        ) from None


def _number(value: object) -> float | None:
    """A number may be in quotes, as it is after a trip through CSV."""
    if isinstance(value, str):
        return float(value) if _DECIMAL.fullmatch(value) else None
    return value if type(value) is int or type(value) is float else None


def _integer(value: object, what: str, highest: int) -> int:
    if type(value) is int and 0 <= value <= highest:
        return value
    number = _number(value)
    if number is None or not 0 <= number <= highest or number % 1:
        raise _wrong(what, f"a whole number from 0 to {highest}", value)
    return int(number)


def _identifier(value: object, what: str) -> str:
    return str(value) if type(value) is int else _string(value, what)


def _address(fields: _Object, key: str) -> str | None:
    return None if fields.get(key) is None else _string(fields[key], f'"{key}"')


def _port(fields: _Object, key: str) -> int | None:
    return None if fields.get(key) is None else _integer(fields[key], f'"{key}"', 65535)


def _time(value: object) -> float | None:
    if value is None:
        return None
    seconds = _number(value)
    if seconds is not None and abs(seconds) < END_OF_YEAR_9999:
        return float(seconds)
    raise _wrong('"time"', "a number of seconds since 1970", value)


def _label(value: object) -> Label | None:
    if value is None:
        return None
    if value == "benign":
        return "benign"
    if value == "attack":
        return "attack"
    raise _wrong('"label"', '"benign" or "attack"', value)


def _headers(value: object, what: str) -> Headers:
    if type(value) is list and set(map(type, value)) <= {list}:
        try:
            return tuple([(name.encode(), text.encode()) for name, text in value])
        except (AttributeError, ValueError):
            pass  # Not all are pairs of plain strings.
    pairs: object = [] if value is None else value
    if isinstance(value, dict):
        pairs = [[name, one] for name, values in value.items() for one in _list(values)]
    if not isinstance(pairs, list):
        raise _wrong(what, "a list of [name, value] pairs", value)
    headers = []
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise _wrong(f"each of {what}", "a [name, value] pair", pair)
        name, text = pair
        text = "" if text is None else _identifier(text, "a header's value")
        headers.append((_bytes(name, "a header's name"), _bytes(text, "a header's value")))
    return tuple(headers)


def _body(fields: _Object, owner: str) -> bytes:
    text, encoded = fields.get("body"), fields.get("body_base64")
    body = b"" if text is None else _bytes(text, f'"{owner}body"')
    if encoded is None or encoded == "":
        return body
    what = f'"{owner}body_base64"'
    if body:
        raise WafsimError(f'give "{owner}body" or {what}, not both')
    try:
        return base64.b64decode("".join(_string(encoded, what).split()), validate=True)
    except ValueError:
        raise WafsimError(f"{what} is not valid base64") from None


def _response(value: object) -> Response | None:
    if value is None:
        return None
    fields = _object(value, '"response"')
    status = fields.get("status")
    return Response(
        200 if status is None else _integer(status, '"response.status"', 999),
        _headers(fields.get("headers"), '"response.headers"'),
        _body(fields, "response."),
    )


def _expectation(value: object) -> Expectation | None:
    if value is None:
        return None
    fields = _object(value, '"expect"')
    for key in fields:
        if key not in ("match", "no_match", "isolated", "blocked"):
            raise _wrong('a key of "expect"', '"match", "no_match", "isolated" or "blocked"', key)
    match, no_match = (
        tuple(_identifier(rule, "a rule id") for rule in _list(fields.get(key)))
        for key in ("match", "no_match")
    )
    return Expectation(match, no_match, bool(_flag(fields, "isolated")), _flag(fields, "blocked"))


def _production(value: object) -> Production | None:
    if value is None:
        return None
    fields = _object(value, '"production"')
    return Production(
        tuple(map(_alert, _list(fields.get("alerts")))),
        bool(_flag(fields, "blocked")),
        _flag(fields, "complete") is not False,
        _string(fields.get("engine") or "", '"engine"'),
        _string(fields.get("rule_set") or "", '"rule_set"'),
    )


def _alert(value: object) -> Alert:
    fields = _object(value, 'each of "alerts"')
    texts = (_bytes(fields.get(key) or "", f"an alert's {key}") for key in ALERT_TEXTS)
    return Alert(_identifier(fields.get("rule"), "a rule id"), *texts)


def _flag(fields: _Object, key: str) -> bool | None:
    value = fields.get(key)
    if value is not None and not isinstance(value, bool):
        raise _wrong(f'"{key}"', "true or false", value)
    return value


def _parts(value: object, mark: str) -> frozenset[str]:
    return frozenset(_part(_string(name, f'each of "{mark}"')) for name in _list(value))


def _part(name: str) -> str:
    if name in _PARTS or _PLAIN_HEADER_PART.fullmatch(name):
        return name
    if name.lower() in _PARTS:
        return name.lower()
    return header_part(_bytes(_HEADER_PREFIX.sub("", name), "a part's name"))
