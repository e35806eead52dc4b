"""Requests, and comparisons with nginx that go beyond what both print."""

import re
from http.client import IncompleteRead
from itertools import zip_longest

from tests.engines.lua.nginx.twins import GET
from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.files import ScriptFiles
from wafsim.engines.lua.nginx.server import Server, ServerSettings
from wafsim.engines.lua.vm import Vm
from wafsim.model.exchange import Exchange

HOST = (b"Host", b"shop.example")
NOW = 1_700_000_000.25
CLOSED = (408, 444, 499)
# Under `pcall`, nginx does not know the name of the function that it complains about.
_FUNCTION_NAME = re.compile(rb"(bad argument #\d+ to )'[^']*'")


def request(uri=b"/", *headers, method=b"GET", version=b"HTTP/1.1", body=b""):
    return Exchange(method, uri, version, (HOST, *headers), body)


def post(body, *headers):
    return request(
        b"/", (b"Content-Length", b"%d" % len(body)), *headers, method=b"POST", body=body
    )


def chunked(body):
    return request(b"/", (b"Transfer-Encoding", b"chunked"), method=b"POST", body=body)


def literal(data):
    """Bytes as a Lua string."""
    return '"' + "".join(f"\\{byte}" for byte in data) + '"'


def agree(twins, code, exchange=GET):
    """As `Twins.agree`, apart from the names of functions in errors."""
    real, ours = twins.real(code, exchange), twins.ours(code, exchange)
    assert real.body, twins.nginx.log("output")[-1000:]
    assert ours.error is None, ours.error
    pairs = zip_longest(_lines(ours.body), _lines(real.body))
    differences = [f"ours {one}\nreal {other}" for one, other in pairs if one != other]
    assert not differences, "\n".join(
        [*differences[:10], f"for {exchange.uri} {exchange.body[:80]}"]
    )
    assert ours.status == real.status == 200, (ours.status, real.status)
    return ours.body


def _lines(body):
    return _FUNCTION_NAME.sub(rb"\1", body).split(b"\n")


def real_status(twins, code, exchange=GET):
    """444 if nginx closes the connection without an answer."""
    try:
        return twins.real(code, exchange).status
    except ConnectionError:
        return 444
    except IncompleteRead:
        return "cut off"


class Alone:
    """The stand-in without nginx beside it, on a clock that the test sets."""

    def __init__(self, folder, **settings):
        self.script = folder / "access.lua"
        self.access = FileAccess(ScriptFiles.around([self.script]))
        self.server = Server(Vm("luajit", self.access), ServerSettings(**settings))

    def initialize(self, code):
        self.script.write_text(code)
        return self.server.initialize(self.script, NOW)

    def run(self, code, exchange=GET, after=0):
        self.script.write_text(code)
        return self.server.handle(self.server.vm.load(self.script), exchange, NOW + after)

    def value(self, expression, exchange=GET, after=0):
        answer = self.run(f"ngx.print(({expression}))", exchange, after)
        assert answer.error is None
        return answer.body.decode()
