"""Generates honest traffic in which no argument, cookie or JSON value occurs twice.

It is the worst case for an engine that remembers values. A seed fixes the traffic, and a shorter
stream is the start of a longer one.
"""

import base64
import json
import random
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from common import WORDS

from wafsim.model.exchange import Exchange

_SYLLABLES = [a + b for a in "bdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "an", "er", "il")]
_PROSE = (
    *WORDS,
    "please",
    "leave",
    "it",
    "at",
    "and",
    "or",
    "from",
    "my",
    "order",
    "is",
    "a",
    "we",
)
_DOMAINS = ("mail.example", "example.org", "post.example.net", "example.com")
_AGENTS = (
    "Mozilla/5.0 (X11; Linux x86_64; rv:{0}.0) Gecko/20100101 Firefox/{0}.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/{0}.0.0.0 Safari/537.36",
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/{0}.0.0.0 Mobile Safari/537.36",
)
_LANGUAGES = ("en-US,en;q=0.9", "en-GB,en;q=0.8", "de-DE,de;q=0.9,en;q=0.7", "fr-FR,fr;q=0.9")

# Each field's name, and the method of `Values` that fills it.
_PAGES = {
    "/search": {"q": "sentence", "category": "word", "max_price": "price", "ref": "token"},
    "/products/{}": {"variant": "number", "utm_campaign": "word", "click_id": "token"},
    "/account/orders": {"since": "date", "cursor": "token", "customer": "uuid"},
    "/out": {"next": "url", "offer": "number", "source": "word"},
}
_FORMS = {
    "/login": {"email": "email", "password": "token", "csrf": "token", "device": "uuid"},
    "/cart/add": {"product": "number", "colour": "word", "price": "price", "csrf": "token"},
    "/reviews": {"name": "word", "email": "email", "title": "sentence", "text": "sentence",
                 "bought": "date", "csrf": "token"},
}  # fmt: skip
_COOKIES = {"session": "token", "cart": "uuid", "visitor": "number", "seen": "word"}
_RECORD = {
    "id": "number", "uuid": "uuid", "name": "word", "brand": "word", "tag": "word", "city": "word",
    "quantity": "number", "warehouse_id": "number", "lot_number": "number", "unit_price": "price",
    "tax": "price", "note": "sentence", "email": "email", "image_url": "url", "updated_at": "date",
    "token": "token",
}  # fmt: skip
_RECORDS_IN_A_BODY = 62


class Values:
    """Values of realistic kinds, each given out once."""

    def __init__(self, draw: random.Random) -> None:
        self._draw = draw
        self._given: set[str] = set()

    def fill(self, fields: dict[str, str]) -> dict[str, object]:
        return {name: self._unused(getattr(self, kind)) for name, kind in fields.items()}

    def _unused(self, make: Callable[[], object]) -> object:
        while str(value := make()) in self._given:
            pass
        self._given.add(str(value))
        return value

    def word(self) -> str:
        return "".join(self._draw.choices(_SYLLABLES, k=self._draw.randint(2, 4)))

    def sentence(self) -> str:
        words = [*self._draw.choices(_PROSE, k=self._draw.randint(3, 11)), self.word()]
        self._draw.shuffle(words)
        if self._draw.random() < 0.3:
            words[len(words) // 2 - 1] += ","
        return " ".join(words).capitalize() + self._draw.choice((".", ".", "!", "?", ""))

    def number(self) -> int:
        return self._draw.randrange(10 ** self._draw.randint(3, 9))

    def price(self) -> float:
        return self._draw.randrange(10 ** self._draw.randint(4, 8)) / 100

    def email(self) -> str:
        return f"{self.word()}.{self.word()}@{self._draw.choice(_DOMAINS)}"

    def url(self) -> str:
        return f"https://shop.example/{self.word()}/{self.number()}?v={self._draw.randrange(99)}"

    def date(self) -> str:
        moment = datetime.fromtimestamp(self._draw.randrange(1_500_000_000, 1_790_000_000), UTC)
        return f"{moment:%Y-%m-%dT%H:%M:%SZ}"

    def uuid(self) -> str:
        return str(uuid.UUID(int=self._draw.getrandbits(128), version=4))

    def token(self) -> str:
        return base64.urlsafe_b64encode(self._draw.randbytes(18)).decode()


def browser_requests(count: int, seed: int = 0) -> Iterator[Exchange]:
    """Three GETs to one form POST, with 3 to 6 arguments and 4 cookies each."""
    draw = random.Random(seed)
    values = Values(draw)
    for _ in range(count):
        is_form = draw.random() < 0.25
        path, fields = draw.choice(list((_FORMS if is_form else _PAGES).items()))
        path, arguments = path.format(values.word()), urlencode(values.fill(fields))
        cookies = values.fill(_COOKIES).items()
        headers = {
            "Host": "shop.example",
            "User-Agent": draw.choice(_AGENTS).format(draw.randint(128, 143)),
            "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
            "Accept-Language": draw.choice(_LANGUAGES),
            "Accept-Encoding": "gzip, deflate, br, zstd",
            "Referer": f"https://shop.example/products/{values.word()}",
            "Cookie": "; ".join(f"{name}={quote(str(value))}" for name, value in cookies),
            "Connection": "keep-alive",
            "Upgrade-Insecure-Requests": "1",
            "Sec-Fetch-Dest": "document",
            "Sec-Fetch-Mode": "navigate",
            "Sec-Fetch-Site": "same-origin",
        }
        if is_form:
            headers["Origin"] = "https://shop.example"
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            yield _exchange(draw, path, headers, arguments)
        else:
            yield _exchange(draw, f"{path}?{arguments}", headers)


def json_requests(count: int, seed: int = 0) -> Iterator[Exchange]:
    """Bodies of 27 KB, with 992 values each."""
    draw = random.Random(seed)
    values = Values(draw)
    for _ in range(count):
        items = [values.fill(_RECORD) for _ in range(_RECORDS_IN_A_BODY)]
        headers = {
            "Host": "api.shop.example",
            "User-Agent": "shop-app/4.2",
            "Accept": "application/json",
            "Authorization": f"Bearer {values.token()}",
            "Content-Type": "application/json",
        }
        body = json.dumps({"items": items}, separators=(",", ":"))
        yield _exchange(draw, "/v1/inventory", headers, body)


def _exchange(draw: random.Random, uri: str, headers: dict[str, str], body: str = "") -> Exchange:
    if body:
        headers["Content-Length"] = str(len(body))
    return Exchange(
        b"POST" if body else b"GET",
        uri.encode(),
        headers=tuple((name.encode(), value.encode()) for name, value in headers.items()),
        body=body.encode(),
        client=f"198.{draw.randint(18, 19)}.{draw.randrange(256)}.{draw.randint(1, 254)}",
    )
