"""Ordinary visitors of the demo site. The demo counts any block of their requests as an error."""

import json
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlencode

from demo_site import PRODUCTS, png

HOST = "shop.example"
ORIGIN = f"http://{HOST}"

FIREFOX = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:132.0) Gecko/20100101 Firefox/132.0"
CHROME = (
    "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/130.0.0.0 Mobile Safari/537.36"
)
SAFARI = (
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) "
    "Version/17.6 Safari/605.1.15"
)
CRAWLER = "Mozilla/5.0 (compatible; ExampleBot/2.0; +https://search.example/bot)"


class Browser:
    """One keep-alive connection, with the cookie, referrer and cache that a browser keeps."""

    def __init__(self, port: int, address: str, user_agent: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=10, source_address=(address, 0))
        self.headers = {"Host": HOST, "User-Agent": user_agent, "Accept-Encoding": "gzip, deflate"}
        self._etags: dict[str, str] = {}
        self._random = random.Random(address)

    def close(self) -> None:
        self.connection.close()

    def pause(self) -> None:
        time.sleep(self._random.uniform(0.1, 0.8))

    def request(
        self,
        method: str,
        uri: str,
        accept: str,
        body: bytes | list[bytes] | None = None,
        content_type: str | None = None,
    ) -> None:
        """Send one request and follow its redirect. A body given as a list is sent chunked."""
        headers = self.headers | {"Accept": accept, "Accept-Language": "en-GB,en;q=0.8"}
        if method != "GET":
            headers["Origin"] = ORIGIN
        if content_type:
            headers["Content-Type"] = content_type
        if uri in self._etags:
            headers["If-None-Match"] = self._etags[uri]
        self.connection.request(method, uri, body, headers)
        response = self.connection.getresponse()
        response.read()
        if etag := response.getheader("ETag"):
            self._etags[uri] = etag
        if cookie := response.getheader("Set-Cookie"):
            self.headers["Cookie"] = cookie.partition(";")[0]
        if location := response.getheader("Location"):
            self.open(location)

    def open(self, uri: str, *assets: str) -> None:
        self.pause()
        self.request("GET", uri, "text/html,application/xhtml+xml,*/*;q=0.8")
        self.headers["Referer"] = ORIGIN + uri
        for asset in assets:
            self.request("GET", asset, "*/*")

    def home(self, uri: str = "/") -> None:
        self.open(uri, "/static/site.css", "/static/app.js", "/static/logo.png")

    def search(self, query: str) -> None:
        self.open("/search?" + urlencode({"q": query}))

    def product(self, number: int) -> None:
        self.open(f"/products/{number}", f"/img/{number}.png")

    def submit(self, uri: str, **fields: str) -> None:
        self.pause()
        body = urlencode(fields).encode()
        self.request("POST", uri, "text/html", body, "application/x-www-form-urlencoded")

    def sign_in(self, name: str) -> None:
        self.open("/login")
        self.submit("/login", email=f"{name}@mail.example", password=f"made-up-{name}-42!")

    def api(self, method: str, uri: str, value: object = None, *, chunked: bool = False) -> None:
        self.pause()
        if value is None:
            self.request(method, uri, "application/json")
            return
        data = json.dumps(value, ensure_ascii=False).encode()
        body = [data[:40], data[40:]] if chunked else data
        self.request(method, uri, "application/json", body, "application/json")

    def upload(self, uri: str, filename: str, image: bytes) -> None:
        self.pause()
        boundary = "----FormBoundary5c1e07b94a"
        head = (
            f"--{boundary}\r\n"
            f'Content-Disposition: form-data; name="file"; filename="{filename}"\r\n'
            "Content-Type: image/png\r\n\r\n"
        )
        body = head.encode() + image + f"\r\n--{boundary}--\r\n".encode()
        self.request("POST", uri, "text/html", body, f"multipart/form-data; boundary={boundary}")


def window_shopper(browser: Browser) -> None:
    browser.home("/?utm_source=newsletter&utm_campaign=winter")
    for query, number in [("sencha", 101), ("thé à la menthe", 104), ("children's cup", 106)]:
        browser.search(query)
        browser.product(number)
    browser.search("抹茶")
    browser.open("/products/99")
    browser.home()


def buyer(name: str, first: int, second: int, browser: Browser) -> None:
    browser.home()
    browser.sign_in(name)
    for number in (first, second):
        browser.search(PRODUCTS[number].lower())
        browser.product(number)
        line = {"product": number, "quantity": 1, "options": {"gift_wrap": number == second}}
        browser.api("POST", "/api/cart", line)
    browser.api("PUT", f"/api/cart/{first}", {"quantity": 3})
    browser.api("DELETE", f"/api/cart/{second}")
    browser.api("GET", "/api/cart")
    browser.submit(
        "/checkout",
        name=f"{name.title()} O'Example",
        street="Beispielstraße 12/3",
        city="Köln",
        note="Ring twice; leave it next door if I'm out.",
    )


def reviewer(browser: Browser) -> None:
    browser.home()
    browser.sign_in("kofi")
    browser.upload("/account/avatar", "me at the market.png", png(40))
    # The next request opens a new connection, as after an idle timeout.
    browser.close()
    browser.product(105)
    review = {"product": 105, "stars": 5, "text": "Keeps 0.8 l hot for an hour & pours well 🍵"}
    browser.api("POST", "/api/reviews", review, chunked=True)
    browser.product(105)


def crawler(browser: Browser) -> None:
    browser.headers |= {"Accept-Encoding": "identity", "Connection": "close"}
    for uri in ["/robots.txt", "/", *(f"/products/{number}" for number in PRODUCTS)]:
        browser.pause()
        browser.request("GET", uri, "*/*")
        browser.close()


VISITS: list[tuple[str, Callable[[Browser], None]]] = [
    (SAFARI, window_shopper),
    (FIREFOX, partial(buyer, "mira", 101, 105)),
    (CHROME, partial(buyer, "tomas", 103, 102)),
    (SAFARI, partial(buyer, "ines", 104, 106)),
    (CHROME, reviewer),
    (CRAWLER, crawler),
    (FIREFOX, window_shopper),
]


def visit_all(port: int) -> None:
    """Run the visits side by side, a second apart, each from its own loopback address."""

    def visit(index: int) -> None:
        user_agent, script = VISITS[index]
        time.sleep(index)
        with closing(Browser(port, f"127.0.0.{11 + index}", user_agent)) as browser:
            script(browser)

    with ThreadPoolExecutor(len(VISITS)) as pool:
        list(pool.map(visit, range(len(VISITS))))
