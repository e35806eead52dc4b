"""Generates captures of a shop's traffic. Every request differs, as do the sequence numbers."""

import gzip
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import h2.config
import h2.connection
from common import WORDS

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.traffic import wire
from tests.traffic.tls.sessions import Site

BROWSERS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
    "shop-app/4.2",
)
CONCURRENT_CONNECTIONS = 50


@dataclass(frozen=True)
class Kind:
    """`requests` is how many make a capture that takes tshark a few seconds."""

    requests: int
    per_connection: int = 100
    body_bytes: int = 0
    page_bytes: int = 200
    segment_bytes: int = 1448
    is_chunked_gzip: bool = False
    has_handshake: bool = True
    is_ipv6: bool = False
    is_mirrored: bool = False
    is_http2: bool = False
    is_tls: bool = False


KINDS = {
    "keep-alive": Kind(30_000),
    "short-connections": Kind(15_000, per_connection=1),
    "large-bodies": Kind(200, body_bytes=100_000, page_bytes=100_000),
    "small-mss": Kind(8_000, body_bytes=400, page_bytes=800, segment_bytes=188),
    "chunked-gzip": Kind(15_000, page_bytes=2_000, is_chunked_gzip=True),
    "mid-connection": Kind(30_000, per_connection=10**9, has_handshake=False),
    "ipv6": Kind(30_000, is_ipv6=True),
    "vxlan": Kind(20_000, is_mirrored=True),
    "http2": Kind(10_000, is_http2=True),
    "tls": Kind(10_000, is_tls=True),
    "tls-http2": Kind(10_000, is_http2=True, is_tls=True),
}


def write_capture(
    path: Path, requests: int, kind: str = "keep-alive", *, pcapng: bool = False
) -> Path | None:
    """Returns the key log, which is written beside the capture, for the kinds with TLS."""
    shape = KINDS[kind]
    site = (
        Site(path.parent, protocol="h2" if shape.is_http2 else "http/1.1") if shape.is_tls else None
    )
    packets = _packets(shape, requests, site)
    wrap = (lambda ip: wire.ethernet(wire.vxlan(ip))) if shape.is_mirrored else wire.ethernet
    write = wire.pcapng if pcapng else wire.pcap
    path.write_bytes(write(packets, wrap=wrap, step=0.0001))
    return site and site.keylog


def _packets(kind: Kind, requests: int, site: Site | None) -> Iterator[wire.Packet]:
    draw = random.Random(0)
    text = " ".join(draw.choices(WORDS, k=60_000)).encode()
    visitors: dict[int, _Visitor] = {}
    for number in range(requests):
        seat = draw.randrange(CONCURRENT_CONNECTIONS)
        if seat not in visitors:
            visitors[seat] = _Visitor(number, kind, site, draw)
            yield from visitors[seat].open()
        at = draw.randrange(100_000)
        body, page = text[at : at + kind.body_bytes], text[at : at + kind.page_bytes]
        yield from visitors[seat].ask(number, body, page)
        if visitors[seat].asked == kind.per_connection:
            yield from visitors.pop(seat).link.close()
    for visitor in visitors.values():
        yield from visitor.link.close()


class _Visitor:
    def __init__(self, number: int, kind: Kind, site: Site | None, draw: random.Random) -> None:
        hosts = f"10.1.{draw.randrange(256)}.{draw.randrange(1, 255)}", "10.0.0.2"
        if kind.is_ipv6:
            hosts = f"2001:db8::{draw.getrandbits(16):x}", "2001:db8:1::2"
        first = draw.getrandbits(32), draw.getrandbits(32)
        flow = wire.Flow(32_768 + number % 28_000, first, hosts, to=443 if site else 80)
        self.link = site.connect(flow) if site else flow
        self.asked = 0
        self._kind = kind
        self._headers = [
            ("User-Agent", draw.choice(BROWSERS)),
            ("Accept", "text/html,*/*;q=0.8"),
            ("Accept-Encoding", "gzip"),
            ("Cookie", f"sid={draw.getrandbits(128):032x}; currency=EUR"),
        ]
        if kind.is_http2:
            configurations = (h2.config.H2Configuration(client_side=side) for side in (True, False))
            self._http2 = [h2.connection.H2Connection(each) for each in configurations]
            for end in self._http2:
                end.initiate_connection()
                end.increment_flow_control_window(2**30)

    def open(self) -> list[wire.Packet]:
        packets = self.link.open()
        return packets if self._kind.has_handshake else []

    def ask(self, number: int, body: bytes, page: bytes) -> Iterator[wire.Packet]:
        self.asked += 1
        method, uri = "POST" if body else "GET", f"/products/{number}?ref={number * 7919 % 10_007}"
        sent = self._headers + ([("Content-Length", str(len(body)))] if body else [])
        answered = [
            ("Server", "nginx"),
            (
                "Date",
                f"Tue, 14 Nov 2023 22:{number // 60_000 % 60:02}:{number // 1000 % 60:02} GMT",
            ),
            ("Content-Type", "text/html"),
            ("ETag", f'"{number * 2_654_435_761 % 2**32:x}"'),
        ]
        encode = self._as_http2 if self._kind.is_http2 else self._as_http1
        for packet in self.link.talk(*encode(method, uri, sent, body, answered, page)):
            for index, part in enumerate(wire.segmented([packet], self._kind.segment_bytes)):
                yield part
                if index % 2:
                    ends = {"source": part.destination, "destination": part.source}
                    yield replace(
                        part, **ends, seq=part.ack, ack=part.seq + len(part.data), data=b""
                    )

    def _as_http1(self, method, uri, sent, body, answered, page) -> tuple[bytes, bytes]:
        if self._kind.is_chunked_gzip:
            answered += [("Transfer-Encoding", "chunked"), ("Content-Encoding", "gzip")]
            packed = gzip.compress(page, 1, mtime=0)
            page = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
        else:
            answered += [("Content-Length", str(len(page)))]
        request = _head(f"{method} {uri} HTTP/1.1", [("Host", "shop.example"), *sent])
        return request + body, _head("HTTP/1.1 200 OK", answered) + page

    def _as_http2(self, method, uri, sent, body, answered, page) -> tuple[bytes, bytes]:
        client, server = self._http2
        stream = client.get_next_available_stream_id()
        start = {":method": method, ":authority": "shop.example", ":scheme": "https", ":path": uri}
        client.send_headers(stream, [*start.items(), *sent], end_stream=True)
        server.receive_data(request := client.data_to_send())
        server.send_headers(stream, [(":status", "200"), *answered])
        server.send_data(stream, page, end_stream=True)
        client.receive_data(response := server.data_to_send())
        return request, response


def _head(first_line: str, headers: list[tuple[str, str]]) -> bytes:
    return "\r\n".join([first_line, *map(": ".join, headers), "\r\n"]).encode()
