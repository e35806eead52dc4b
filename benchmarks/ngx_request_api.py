"""Times `ngx.req`, `ngx.var` and `ngx.shared` in real nginx and in wafsim's stand-in.

    python benchmarks/ngx_request_api.py [WORD ...]

Words select cases by name. The method is that of ngx_functions.py, with a browser's request.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from common import WORDS, Checks, json_orders, pin_to_one_core
from ngx_functions import LEAST, MOST, TIMER, measure

from tests.engines.lua.nginx.codecs.inputs import lua_value
from tests.engines.lua.nginx.twins import Twins, twins_in
from wafsim.engines.lua.nginx.request import parse_request
from wafsim.model.exchange import Exchange

# A ratio means little for a call that is this close to nginx's.
NEGLIGIBLE_NS = 100
MOST_UNTIMED_NS = 30_000
VARIABLES = (
    "uri",
    "remote_addr",
    "http_user_agent",
    "http_x_missing",
    "arg_sort",
    "cookie_session",
)
# These have no target: docs/ngx-api.md lists them as off by up to 2 µs.
KNOWN_TO_DIFFER = ("raw_header", "get_body_data, 27 KB", "var.arg_sort")
BROWSER = Exchange(
    b"GET",
    b"/shop/search?q=red+cotton+shirt&page=2&sort=price%3Aasc&utm_source=newsletter",
    headers=(
        (b"Host", b"shop.example"),
        (b"User-Agent", b"Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"),
        (b"Accept", b"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"),
        (b"Accept-Language", b"en-GB,en;q=0.5"),
        (b"Accept-Encoding", b"gzip, deflate, br, zstd"),
        (b"Referer", b"https://shop.example/shop/search?q=red+cotton+shirt"),
        (b"Connection", b"keep-alive"),
        (b"Cookie", b"theme=dark; _ga=GA1.2.1234567890.1700000000; session=" + b"5f3a" * 8),
        (b"Upgrade-Insecure-Requests", b"1"),
        (b"Sec-Fetch-Dest", b"document"),
        (b"Sec-Fetch-Mode", b"navigate"),
        (b"Sec-Fetch-Site", b"same-origin"),
    ),
)


def posting(body: bytes) -> Exchange:
    headers = (*BROWSER.headers, (b"Content-Length", b"%d" % len(body)))
    return replace(BROWSER, method=b"POST", headers=headers, body=body)


def cases() -> Iterator[tuple[str, str, Exchange]]:
    """A name, an expression of `key`, and the request."""
    order = max((each.body for each in json_orders()), key=len)
    pairs = [f"field{n}={'+'.join(WORDS[n % 7 : n % 7 + 3])}%21".encode() for n in range(90)]
    yield "get_headers", "ngx.req.get_headers()", BROWSER
    yield "get_headers, and a miss in it", "ngx.req.get_headers().X_Real_IP", BROWSER
    yield "raw_header", "ngx.req.raw_header()", BROWSER
    yield "get_uri_args, 4", "ngx.req.get_uri_args()", BROWSER
    yield "get_post_args, 4", "ngx.req.get_post_args()", posting(b"&".join(pairs[:4]))
    yield "get_post_args, 90", "ngx.req.get_post_args()", posting(b"&".join(pairs))
    yield "get_post_args, 27 KB JSON", "ngx.req.get_post_args()", posting(order)
    yield "get_body_data, 27 KB", "ngx.req.get_body_data()", posting(order)
    for name in VARIABLES:
        yield f"var.{name}", f"ngx.var.{name}", BROWSER
    yield "shared get", "ngx.shared.d:get(key)", BROWSER
    yield "shared set", "ngx.shared.d:set(key, 1, 60)", BROWSER
    yield "shared incr", "ngx.shared.d:incr(key, 1, 0, 60)", BROWSER


def compare(twins: Twins, expression: str, exchange: Exchange) -> tuple[float, float]:
    vm = twins.server.vm
    vm.host[b"globals"][b"wafsim_clock"] = vm.module("sandbox/clock")[b"now"]
    keys = lua_value([b"198.51.100.%d" % n for n in range(100)])
    definition = f"""
        local inputs = {keys}
        for _, key in ipairs(inputs) do ngx.shared.d:set(key, 1, 600) end
        local function call(key) return ({expression}) end
    """

    def with_request(run, code):
        return run(f"ngx.req.read_body() {code}", exchange)

    runs = {name: partial(with_request, getattr(twins, name)) for name in ("agree", "real", "ours")}
    return measure(SimpleNamespace(**runs), definition + TIMER)


def untimed_ns(twins: Twins) -> float:
    """What a replay spends on a request outside the script."""
    server, rounds = twins.server, []
    for _ in range(30):
        start = time.thread_time_ns()
        for _ in range(200):
            server.prepare(parse_request(BROWSER), 1.0)
            server.answer()
        rounds.append((time.thread_time_ns() - start) / 200)
    return min(rounds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    words = parser.parse_args().words
    pin_to_one_core()
    checks = Checks()
    print("A call in nginx, and wafsim's time as a share of that")
    for name, expression, exchange in cases():
        if words and not any(word in name for word in words):
            continue
        with (
            tempfile.TemporaryDirectory() as folder,
            twins_in(Path(folder), "lua_shared_dict d 10m;") as twins,
        ):
            real, ratio = compare(twins, expression, exchange)
        found = f"{real / 1000:.2f} µs  {ratio:.2f}"
        if name in KNOWN_TO_DIFFER:
            checks.report(name, found)
            continue
        is_close = LEAST <= ratio <= MOST or abs(ratio - 1) * real <= NEGLIGIBLE_NS
        checks.report(name, found, f"{LEAST} to {MOST}, or within {NEGLIGIBLE_NS} ns", is_close)
    with tempfile.TemporaryDirectory() as folder, twins_in(Path(folder)) as twins:
        spent = untimed_ns(twins)
    target = f"under {MOST_UNTIMED_NS // 1000} µs"
    checks.report("prepare and answer", f"{spent / 1000:.1f} µs", target, spent < MOST_UNTIMED_NS)
    return int(checks.missed > 0)


if __name__ == "__main__":
    sys.exit(main())
