"""`@fuzzyHash`: similarity to known content, by ssdeep digests."""

import re
from typing import NamedTuple

import ppdeep

from wafsim.engines.native.operators.base import FOUND, Found, Test
from wafsim.engines.native.transaction import Transaction
from wafsim.seclang.actions import whole_number
from wafsim.seclang.ruleset import RuleSet

_DIGEST = re.compile(r"^(\d{1,12}):([^:\n]{0,64}):([^,\n]{0,64})", re.MULTILINE)
_SHARED_RUN = 7


class _Digest(NamedTuple):
    block_size: int
    fine: str
    coarse: str


def fuzzy_hash(text: bytes, ruleset: RuleSet) -> Test:
    key, _, written = text.decode(errors="replace").partition(" ")
    threshold = whole_number(written, "the threshold of @fuzzyHash")
    known = _digests(ruleset.data[key].decode(errors="replace"))

    def test(value: bytes, _: Transaction) -> Found | None:
        (digest,) = _digests(ppdeep.hash(value))
        return FOUND if any(_similarity(digest, each) >= threshold for each in known) else None

    return test


def _digests(text: str) -> list[_Digest]:
    def squeezed(signature: str) -> str:
        return re.sub(r"(.)\1{3,}", r"\1\1\1", signature)

    return [_Digest(int(size), squeezed(a), squeezed(b)) for size, a, b in _DIGEST.findall(text)]


def _similarity(one: _Digest, other: _Digest) -> int:
    """libfuzzy's score. ppdeep's own differs: it counts a substitution as one edit, not two."""
    if one == other:
        return 100
    small, large = sorted((one, other))
    if small.block_size == large.block_size:
        fine = _score(small.fine, large.fine, small.block_size)
        return max(fine, _score(small.coarse, large.coarse, 2 * small.block_size))
    if 2 * small.block_size == large.block_size:
        return _score(small.coarse, large.fine, large.block_size)
    return 0


def _score(one: str, other: str, block_size: int) -> int:
    runs = (one[at : at + _SHARED_RUN] for at in range(len(one) - _SHARED_RUN + 1))
    if not any(run in other for run in runs):
        return 0
    length = len(one) + len(other)
    edits = length - 2 * _longest_common_subsequence(one, other)
    score = 100 - 100 * (edits * 64 // length) // 64
    # Short digests of tiny blocks say little, so their score is capped.
    return score if block_size >= 45 else min(score, block_size // 3 * min(len(one), len(other)))


def _longest_common_subsequence(one: str, other: str) -> int:
    row = [0] * (len(other) + 1)
    for letter in one:
        above = row[:]
        for at, candidate in enumerate(other):
            row[at + 1] = above[at] + 1 if letter == candidate else max(above[at + 1], row[at])
    return row[-1]
