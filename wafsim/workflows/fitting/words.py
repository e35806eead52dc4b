"""Made-up words and values, for generated rules and requests.

Real traffic repeats its words and shapes, and a processor that has seen them runs faster.
"""

import base64
import string
from collections.abc import Callable
from random import Random

_LETTERS = "eeeettaaooiinnssrhldcumfpgwybvk"
_COMMON_WORDS = 150


def word(random: Random) -> str:
    return "".join(random.choices(_LETTERS, k=random.randint(4, 9)))


def phrase(random: Random, starts: str = string.ascii_lowercase) -> str:
    """One that no request holds."""
    return random.choice(starts) + word(random) + random.choice("(/.=-") + word(random)


def text(random: Random, size: int) -> str:
    pieces = []
    while size > 0:
        rank = int(_COMMON_WORDS ** random.random())
        piece = word(Random(rank))[: 2 + rank % 7]
        pieces.append(random.choices((piece, piece.title(), piece + ","), (8, 1, 1))[0])
        size -= len(pieces[-1]) + 1
    return " ".join(pieces)


def field(random: Random) -> Callable[[], str]:
    """Makes values of one of the kinds that forms and APIs carry."""
    digits = random.randint(1, 6)
    kinds = (
        lambda: str(random.randrange(10**digits)),
        lambda: text(random, 1),
        lambda: text(random, random.randint(10, 90)),
        lambda: random.randbytes(16).hex(),
        lambda: base64.b64encode(random.randbytes(random.randint(9, 60))).decode(),
        lambda: f"https://shop.example/{word(random)}?{word(random)}=1",
    )
    return random.choices(kinds, (4, 5, 3, 1, 1, 1))[0]


def value(random: Random) -> str:
    return field(random)()
