"""Operators that find personal numbers by a pattern and confirm them by their check digits."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from wafsim.engines.native.operators.base import Builder, Found, Test
from wafsim.engines.native.operators.patterns import compile_pattern
from wafsim.engines.native.regex import Regex
from wafsim.seclang.ruleset import RuleSet

Digits = Sequence[int]


def verifier(is_valid: Callable[[Digits], bool]) -> Builder:
    def build(pattern: bytes, ruleset: RuleSet) -> Test:
        compiled = compile_pattern(pattern, ruleset)
        return lambda value, _: first_valid(compiled, is_valid, value)

    return build


def first_valid(pattern: Regex, is_valid: Callable[[Digits], bool], value: bytes) -> Found | None:
    offset = 0
    while offset < len(value) and (spans := pattern.search(value, offset)) and spans[0]:
        start, end = spans[0]
        if is_valid([byte - 48 for byte in re.sub(rb"\D", b"", value[start:end])]):
            return Found((start, end), [value[start:end]])
        offset = max(start, offset) + 1
    return None


def is_card_number(digits: Digits) -> bool:
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return bool(digits) and (sum(digits[::-2]) + sum(doubled)) % 10 == 0


def is_ssn(digits: Digits) -> bool:
    """A US social security number, by the rules from before 2011 that ModSecurity applies."""
    if len(digits) != 9 or {after - before for before, after in pairwise(digits)} in ({0}, {1}):
        return False
    area = digits[0] * 100 + digits[1] * 10 + digits[2]
    return 0 < area < 740 and area != 666 and any(digits[3:5]) and any(digits[5:])


def is_cpf(digits: Digits) -> bool:
    """A Brazilian taxpayer number."""
    digits = list(digits[:11])
    if len(digits) != 11 or len(set(digits)) == 1 or digits == [*range(10), 0]:
        return False
    return all(
        digits[length] == -_weighted(digits, range(length + 1, 1, -1)) % 11 % 10
        for length in (9, 10)
    )


def is_svnr(digits: Digits) -> bool:
    """An Austrian social insurance number."""
    digits = list(digits[:10])
    if len(digits) != 10 or len(set(digits)) == 1 or digits in ([*range(10)], [*range(1, 10), 0]):
        return False
    return digits[3] == _weighted(digits, (3, 7, 9, 0, 5, 8, 4, 2, 1, 6)) % 11 % 10


def _weighted(digits: Digits, weights: Sequence[int]) -> int:
    return sum(digit * weight for digit, weight in zip(digits, weights, strict=False))


CHECKS = {
    "verifyCC": is_card_number,
    "verifyCPF": is_cpf,
    "verifySSN": is_ssn,
    "verifySVNR": is_svnr,
}
