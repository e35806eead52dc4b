"""Text to numbers the way C reads them: the leading digits count, and anything else is 0."""

import re

_LEADING_NUMBER = re.compile(rb"\s*([+-]?)0*(\d{1,20})")


def read_long(text: bytes) -> int:
    """`atoll`: saturates at 64 bits."""
    if len(text) < 19 and text.isdigit():
        return int(text)
    found = _LEADING_NUMBER.match(text)
    return max(-(2**63), min(int(found[1] + found[2]), 2**63 - 1)) if found else 0


def read_int_or_zero(text: bytes) -> int:
    """`std::stoi` as libmodsecurity guards it: a number beyond 32 bits is 0."""
    number = read_long(text)
    return number if -(2**31) <= number < 2**31 else 0


def read_wrapped_int(text: bytes) -> int:
    """`atoi`: keeps the low 32 bits."""
    return wrap_int(read_long(text))


def wrap_int(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31
