"""Generated requests, in groups of one shape each."""

import json
from collections.abc import Callable
from random import Random
from urllib.parse import quote, urlencode

from wafsim.model.exchange import Exchange, Response
from wafsim.workflows.fitting.words import field, text, value, word

_Body = tuple[str, str]


def exercise_traffic(seed: int) -> list[list[Exchange]]:
    random = Random(seed)

    def fields(number: int) -> dict[str, str]:
        return {word(random): value(random) for _ in range(number)}

    def form(number: int, size: int = 0) -> _Body:
        long = {"text": text(random, size)} if size else {}
        return "application/x-www-form-urlencoded", urlencode(fields(number) | long)

    def document(records: int) -> _Body:
        columns = {word(random): field(random) for _ in range(5)}
        rows = [{key: make() for key, make in columns.items()} for _ in range(records)]
        return "application/json", json.dumps({word(random): rows})

    def xml() -> _Body:
        items = (f'<{k} n="{word(random)}">{v}</{k}>' for k, v in fields(25).items())
        return "application/xml", f"<root>{''.join(items)}</root>"

    def upload() -> _Body:
        parts = [(f'name="{k}"', v) for k, v in fields(4).items()]
        parts.append(('name="file"; filename="notes.txt"', text(random, 6000)))
        body = "".join(
            f"--B\r\nContent-Disposition: form-data; {n}\r\n\r\n{v}\r\n" for n, v in parts
        )
        return "multipart/form-data; boundary=B", body + "--B--\r\n"

    # How many requests, their arguments, cookies and response bytes, and their body.
    shapes: list[tuple[int, int, int, int, Callable[[], _Body] | None]] = [
        (16, 0, 0, 0, None),
        (16, 1, 3, 200, None),
        (8, 4, 8, 3000, None),
        (8, 0, 3, 0, lambda: form(8)),
        (3, 0, 1, 0, lambda: form(1, 4000)),
        (6, 0, 0, 300, lambda: document(3)),
        (2, 0, 0, 0, lambda: document(20)),
        (1, 0, 0, 0, lambda: document(80)),
        (4, 0, 0, 0, xml),
        (4, 0, 2, 0, upload),
    ]
    groups = []
    for requests, arguments, cookies, answer, body in shapes:
        headers = _visitor(random, fields(cookies))
        groups.append(
            [
                _request(random, headers, fields(arguments), answer, body and body())
                for _ in range(requests)
            ]
        )
    return groups


def _visitor(random: Random, cookies: dict[str, str]) -> dict[str, str]:
    """The headers that one client sends with every request."""
    products = (f"{word(random).title()}/{random.randint(1, 99)}.0" for _ in range(4))
    agent = f"{next(products)} ({text(random, 15)}; {text(random, 15)}) {' '.join(products)}"
    headers = {"Host": "shop.example", "User-Agent": agent, "Accept": "*/*"}
    if cookies:
        headers["Referer"] = f"https://shop.example/{word(random)}"
        headers |= {f"Accept-{word(random)}": value(random) for _ in range(4)}
        headers["Cookie"] = "; ".join(f"{name}={quote(each)}" for name, each in cookies.items())
    return headers


def _request(
    random: Random,
    headers: dict[str, str],
    arguments: dict[str, str],
    response_bytes: int,
    body: _Body | None,
) -> Exchange:
    uri = f"/{word(random)}/{word(random)}" + f"?{urlencode(arguments)}" * bool(arguments)
    if body:
        headers = headers | {"Content-Type": body[0], "Content-Length": str(len(body[1]))}
    page = "".join(f"<p>{text(random, 93)}</p>" for _ in range(response_bytes // 100)).encode()
    return Exchange(
        b"POST" if body else b"GET",
        uri.encode(),
        headers=tuple((name.encode(), each.encode()) for name, each in headers.items()),
        body=body[1].encode() if body else b"",
        response=Response(200, ((b"Content-Type", b"text/html"),), page)
        if response_bytes
        else None,
    )
