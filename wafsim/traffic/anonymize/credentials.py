"""Finds credentials by the name that they go under, in the usual ways of writing a field."""

import re
from collections.abc import Iterator
from functools import lru_cache

from wafsim.model.secrets import sounds_secret

Span = tuple[int, int]

_ACCOUNT = re.compile(
    r"(?:^|[^a-z])(?:user(?:[-_.\[]?name)?|log(?:in)?|card[-_]?(?:num(?:ber)?|no)|cvc|iban)\]?$",
    re.IGNORECASE,
)
_STRING = rb'"((?:[^"\\]++|\\.)*+)"?'
_NUMBER = rb"-?(\d++)"
_JSON_KEY = re.compile(rb'"([^"\\\n]{1,100})"\s*+:\s*+')
_JSON_VALUES = re.compile(rb"[\s\[,]*+(?:%s|%s)" % (_STRING, _NUMBER), re.DOTALL)
_JSON_VALUE = re.compile(rb"%s|%s" % (_STRING, _NUMBER), re.DOTALL)
# Each finds a name, and is followed by the pattern of its value.
_FIELDS = (
    (
        re.compile(rb"(?<![\w.\[\]%$-])([\w.\[\]%$-]{1,100}+)="),
        re.compile(rb"""(?:"([^"\n]*+)|'([^'\n]*+)|([^&\s"<>#]*+))"""),
    ),
    (
        re.compile(rb"<([\w:.-]{1,100}+)(?:\s[^<>]{0,300}+)?>"),
        re.compile(rb"<!\[CDATA\[([^\]]*+)|([^<]*+)"),
    ),
    # A part of a multipart body, an HTML form's input, and a list of fields in JSON.
    (
        re.compile(rb'; ?name="([^"\n]{1,100})"(?:[^\n]{0,300}+\n){1,5}?\r?\n'),
        re.compile(rb"((?:[^\n]++|\n(?!--))*+)"),
    ),
    (
        re.compile(rb"""\sname=["']([^"'\n]{1,100})["'][^<>]{0,300}?\s(?:value|content)=["']"""),
        re.compile(rb"""([^"']*+)"""),
    ),
    (
        re.compile(rb'"(?:name|key)"\s*+:\s*+"([^"\\\n]{1,100})"\s*+,\s*+"value"\s*+:\s*+'),
        _JSON_VALUE,
    ),
    # GraphQL, YAML and JavaScript.
    (
        re.compile(rb"""(?<![\w"-])([\w-]{1,100}+)'?: *+(?=["'])"""),
        re.compile(rb""""([^"\n]*+)|'([^'\n]*+)"""),
    ),
)
# What is a credential whatever it is called: user information in a URL, and a JSON web token.
_UNNAMED = re.compile(rb"://([^/?#@\s\"'<>]{1,300}+)@|(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]++\.[\w.-]*+)")
_COOKIE = re.compile(rb"(?:[^=;]*+=)?([^;]*+)")
_SCHEME = re.compile(
    rb"(?:(digest|oauth|signature|hawk|aws4-\S++)|[a-z][\w-]{0,30}+) ++", re.IGNORECASE
)
_PARAMETER = re.compile(rb'=("[^"]*+|[^,]*+)')


@lru_cache(maxsize=4096)
def names_credential(name: bytes) -> bool:
    words = re.sub(r"%[0-9A-Fa-f]{2}", ".", name.decode("latin-1")).rstrip(".")
    return sounds_secret(words) or _ACCOUNT.search(words) is not None


def in_text(text: bytes) -> Iterator[Span]:
    for names, values in _FIELDS:
        done = 0
        while field := names.search(text, done):
            done = field.end()
            if names_credential(field[1]) and (value := values.match(text, done)):
                yield value.span(value.lastindex or 0)
                done = value.end()
    yield from _in_json(text)
    yield from (found.span(found.lastindex or 0) for found in _UNNAMED.finditer(text))


def _in_json(text: bytes) -> Iterator[Span]:
    done = 0
    while key := _JSON_KEY.search(text, done):
        done = key.end()
        if not names_credential(key[1]):
            continue
        is_list = text.startswith(b"[", done)
        while value := (_JSON_VALUES if is_list else _JSON_VALUE).match(text, done):
            yield value.span(value.lastindex or 0)
            done = value.end()
            if not is_list:
                break


def in_form(text: bytes) -> Iterator[Span]:
    """In a query or a form, a value ends only at `&`, whatever a careless client left in it."""
    start = 0
    for field in text.split(b"&"):
        name, equals, _ = field.partition(b"=")
        if equals and len(name) <= 100 and names_credential(name):
            yield start + len(name) + 1, start + len(field)
        start += len(field) + 1


def in_header(name: bytes, value: bytes) -> list[Span]:
    """`name` is in lower case."""
    if name in (b"cookie", b"set-cookie"):
        spans = [crumb.span(1) for crumb in _COOKIE.finditer(value)]
        return spans if name == b"cookie" else spans[:1]
    if name.startswith(b"access-control-") or not names_credential(name[-100:]):
        return []
    scheme = _SCHEME.match(value) if name.endswith(b"authorization") else None
    if scheme and scheme[1]:
        return [parameter.span(1) for parameter in _PARAMETER.finditer(value)]
    return [(scheme.end() if scheme else 0, len(value))]
