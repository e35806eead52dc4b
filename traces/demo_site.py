"""A small made-up tea shop, served over HTTP/1.1 so that there is something to record.

It keeps nothing but carts, in memory, and names no software in its responses.
"""

import gzip
import html
import json
import struct
import zlib
from dataclasses import dataclass, field
from http import HTTPStatus
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PRODUCTS = {
    101: "Sencha",
    102: "Jasmine pearls",
    103: "Assam second flush",
    104: "Thé à la menthe",
    105: "Iron teapot",
    106: "Children's cup",
}


def png(shade: int) -> bytes:
    """Return a 16 by 16 grey gradient."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    rows = b"".join(b"\0" + bytes((shade + x * y) % 256 for x in range(16)) for y in range(16))
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 16, 16, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


STATIC = {
    "/static/site.css": ("text/css", b"body{font:16px/1.5 serif;margin:2em auto;max-width:40em}\n"),
    "/static/app.js": ("text/javascript", b"export const cart = () => fetch('/api/cart');\n"),
    "/static/logo.png": ("image/png", png(0)),
    "/robots.txt": ("text/plain", b"User-agent: *\nDisallow: /account\n"),
    **{f"/img/{number}.png": ("image/png", png(number)) for number in PRODUCTS},
}


@dataclass(frozen=True)
class Reply:
    status: HTTPStatus
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    chunked: bool = False


def page(
    title: str, content: str, status: HTTPStatus = HTTPStatus.OK, *, chunked: bool = False
) -> Reply:
    title = html.escape(title)
    text = (
        f"<!doctype html>\n<html><head><title>{title}</title>"
        '<link rel="stylesheet" href="/static/site.css">'
        '<script type="module" src="/static/app.js"></script></head>\n'
        '<body><a href="/"><img src="/static/logo.png" alt="Tea shop"></a>\n'
        f"<h1>{title}</h1>\n{content}\n</body></html>\n"
    )
    return Reply(status, {"Content-Type": "text/html; charset=utf-8"}, text.encode(), chunked)


def json_reply(value: object, status: HTTPStatus = HTTPStatus.OK) -> Reply:
    return Reply(status, {"Content-Type": "application/json"}, json.dumps(value).encode())


def product_list(query: str = "") -> str:
    items = (
        f'<li><a href="/products/{number}">{html.escape(name)}</a></li>'
        for number, name in PRODUCTS.items()
        if query.lower() in name.lower()
    )
    return f"<ul>{''.join(items)}</ul>"


class Shop(ThreadingHTTPServer):
    """Listens on a free loopback port."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.carts: dict[str, dict[str, int]] = {}


class Handler(BaseHTTPRequestHandler):
    server: Shop
    protocol_version = "HTTP/1.1"
    # Buffered, so that headers and body leave in one segment, as from a production server.
    wbufsize = -1

    def version_string(self) -> str:
        return "shop"

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet: the capture is the log."""

    def do_GET(self) -> None:
        self.send(self.route(self.read_body()))

    do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815

    def read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def route(self, body: bytes) -> Reply:
        url = urlsplit(self.path)
        if url.path in STATIC:
            return self.static(*STATIC[url.path])
        match self.command, url.path.strip("/").split("/"):
            case "GET", [""]:
                return page("Tea shop", product_list())
            case "GET", ["search"]:
                query = dict(parse_qsl(url.query)).get("q", "")
                return page(f"Results for {query}", product_list(query), chunked=True)
            case "GET", ["products", number] if number.isdecimal() and int(number) in PRODUCTS:
                return page(PRODUCTS[int(number)], f'<img src="/img/{number}.png" alt="">')
            case "GET", ["login"]:
                fields = '<input name="email"><input name="password" type="password">'
                return page("Sign in", f'<form method="post">{fields}</form>')
            case "POST", ["login"]:
                cookie = f"session=made-up-{zlib.crc32(body):08x}; Path=/; HttpOnly"
                return Reply(HTTPStatus.SEE_OTHER, {"Location": "/account", "Set-Cookie": cookie})
            case "GET", ["account"]:
                return page("Your account", "<p>No open orders.</p>")
            case "POST", ["account", "avatar"] | ["checkout"]:
                return page("Thank you", "<p>We have saved that.</p>")
            case "POST", ["api", "reviews"]:
                return json_reply({"stars": json.loads(body)["stars"]}, HTTPStatus.CREATED)
            case _, ["api", "cart", *item]:
                return self.cart(item, body)
        return page("Not found", "<p>There is no such page.</p>", HTTPStatus.NOT_FOUND)

    def static(self, content_type: str, content: bytes) -> Reply:
        etag = f'"{zlib.crc32(content):08x}"'
        if self.headers.get("If-None-Match") == etag:
            return Reply(HTTPStatus.NOT_MODIFIED, {"ETag": etag})
        return Reply(HTTPStatus.OK, {"Content-Type": content_type, "ETag": etag}, content)

    def cart(self, item: list[str], body: bytes) -> Reply:
        session = SimpleCookie(self.headers.get("Cookie", "")).get("session")
        if session is None:
            return json_reply({"error": "sign in first"}, HTTPStatus.UNAUTHORIZED)
        cart = self.server.carts.setdefault(session.value, {})
        match self.command, item:
            case "POST", []:
                line = json.loads(body)
                cart[str(line["product"])] = line["quantity"]
            case "PUT", [number]:
                cart[number] = json.loads(body)["quantity"]
            case "DELETE", [number]:
                cart.pop(number, None)
        return json_reply({"items": cart})

    def send(self, reply: Reply) -> None:
        headers, body = dict(reply.headers), reply.body
        is_page = headers.get("Content-Type", "").startswith("text/html")
        if is_page and "gzip" in self.headers.get("Accept-Encoding", ""):
            headers |= {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
            body = gzip.compress(body, mtime=0)
        if reply.chunked:
            headers["Transfer-Encoding"] = "chunked"
            pieces = [body[start : start + 128] for start in range(0, len(body), 128)]
            body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
        elif reply.status != HTTPStatus.NOT_MODIFIED:
            headers["Content-Length"] = str(len(body))
        self.send_response(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
