"""Operators that compare a value with a string or a number."""

import operator
import re

from wafsim.engines.native.numbers import read_int_or_zero, read_long, read_wrapped_int
from wafsim.engines.native.operators.base import FOUND, Builder, Found, Test
from wafsim.seclang.ruleset import RuleSet


def equals(text: bytes, _: RuleSet) -> Test:
    whole = Found((0, len(text)))
    return lambda value, _: whole if value == text else None


def begins_with(text: bytes, _: RuleSet) -> Test:
    start = Found((0, len(text)))
    return lambda value, _: start if value.startswith(text) else None


def ends_with(text: bytes, _: RuleSet) -> Test:
    return lambda value, _: (
        Found((len(value) - len(text), len(value))) if value.endswith(text) else None
    )


def contains(text: bytes, _: RuleSet) -> Test:
    return lambda value, _: Found((at, at + len(text))) if (at := value.find(text)) >= 0 else None


def within(text: bytes, _: RuleSet) -> Test:
    return lambda value, _: Found((0, len(value))) if value in text else None


def contains_word(text: bytes, ruleset: RuleSet) -> Test:
    if not text:
        return lambda *_: FOUND
    letter = rb"\w" if ruleset.dialect.apache_operators else rb"[A-Za-z]"
    search = re.compile(rb"(?<!%s)%s(?!%s)" % (letter, re.escape(text), letter)).search
    return lambda value, _: Found(found.span()) if (found := search(value)) else None


def numeric(name: str) -> Builder:
    compare = getattr(operator, name)

    def build(text: bytes, ruleset: RuleSet) -> Test:
        read = read_int_or_zero if name == "eq" else read_long
        if ruleset.dialect.apache_operators:
            read = read_wrapped_int
        number = read(text)
        return lambda value, _: FOUND if compare(read(value), number) else None

    return build
