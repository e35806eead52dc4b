"""Generates a combined access log that repeats itself about as a real one does, and never loops.

Visitors come and go, each with an address and an agent. A few pages are popular and most are rare;
every query has values of its own, and about one line in 150 is an attack.
"""

import random
import time
from collections.abc import Iterator
from itertools import count

from common import WORDS

_AGENTS = (
    "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/{0}.0.{1}.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_{0} like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
)
_ATTACKS = (
    "/products?id={}%27%20UNION%20SELECT%20password%20FROM%20users--",
    "/search?q=%3Cscript%3Ealert({})%3C/script%3E",
    "/download?file=../../../etc/passwd&v={}",
    "/backup{}/.env",
)
_VISITORS_AT_ONCE = 40


def log_lines(seed: int = 0) -> Iterator[bytes]:
    draw = random.Random(seed)
    visitors = [_visitor(draw) for _ in range(_VISITORS_AT_ONCE)]
    for number in count():
        at = draw.randrange(_VISITORS_AT_ONCE)
        if draw.random() < 0.05:
            visitors[at] = _visitor(draw)
        client, agent, referer = visitors[at]
        target, is_page = _target(draw, number)
        if is_page:
            visitors[at] = client, agent, f"https://shop.example{target}"
        when = time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime(1_780_000_000 + number // 12))
        status = draw.choices((200, 304, 404), (90, 8, 2))[0]
        size = "-" if status == 304 else draw.randrange(200, 90_000)
        yield (
            f'{client} - - [{when} +0000] "GET {target} HTTP/1.1" {status} {size}'
            f' "{referer}" "{agent}"\n'
        ).encode()


def _visitor(draw: random.Random) -> tuple[str, str, str]:
    client = f"198.{draw.randrange(18, 20)}.{draw.randrange(256)}.{draw.randrange(1, 255)}"
    return client, draw.choice(_AGENTS).format(draw.randrange(120, 140), draw.randrange(30)), "-"


def _target(draw: random.Random, number: int) -> tuple[str, bool]:
    kind, rank = draw.random(), int(draw.paretovariate(0.35))
    if kind < 0.007:
        return draw.choice(_ATTACKS).format(number), False
    if kind < 0.07:
        return f"/search?q={'+'.join(draw.choices(WORDS, k=3))}&from={number}", True
    if kind < 0.2:
        return f"/products/{WORDS[rank % len(WORDS)]}-{rank}", True
    return f"/static/{rank % 50_000}.{('png', 'css', 'js', 'jpg')[rank % 4]}", False
