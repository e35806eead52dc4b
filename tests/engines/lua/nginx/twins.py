"""Runs the same Lua in real nginx and in wafsim's stand-in, so that tests can compare them."""

import socket
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPResponse

from tests.needs import nginx_lua
from tests.nginx import nginx_with
from wafsim.engines.lua.access import FileAccess
from wafsim.engines.lua.files import ScriptFiles
from wafsim.engines.lua.nginx.server import Server, ServerSettings
from wafsim.engines.lua.vm import Vm
from wafsim.model.exchange import Exchange

GET = Exchange(b"GET", b"/", headers=((b"Host", b"shop.example"),))
# `show(...)` prints values of any type, in one order; `try(f, ...)` shows an error as well.
PRELUDE = r"""
local function text(value)
    if type(value) == "string" then return string.format("%q", value) end
    if type(value) == "number" then return string.format("%.17g", value) end
    if value == ngx.null then return "null" end
    if type(value) ~= "table" then return (tostring(value):gsub(": .*", "")) end
    local rows = {}
    for key, item in pairs(value) do rows[#rows + 1] = text(key) .. "=" .. text(item) end
    table.sort(rows)
    return "{" .. table.concat(rows, ",") .. "}"
end
local function show(...)
    local values = {}
    for n = 1, select("#", ...) do values[n] = text((select(n, ...))) end
    ngx.say(table.concat(values, " "))
end
local function try(...)
    local function shown(ok, ...)
        if ok then show(...) else show("error", (tostring((...)):gsub("^.-:%d+: ", ""))) end
    end
    shown(pcall(...))
end
""".replace("\n", " ")


def on_the_wire(exchange):
    lines = [b"%s %s %s" % (exchange.method, exchange.uri, exchange.version)]
    lines += [b"%s: %s" % header for header in exchange.headers]
    body = exchange.body
    if any(name.lower() == b"transfer-encoding" for name, _ in exchange.headers):
        body = (b"%x\r\n%s\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
    return b"\r\n".join([*lines, b"", body])


@dataclass
class Reply:
    """A request that reached the application has `status` None."""

    status: int | None
    body: bytes
    headers: list[tuple[bytes, bytes]]


def ask(port, exchange):
    with socket.create_connection(("127.0.0.1", port), timeout=20) as connection:
        connection.sendall(on_the_wire(exchange))
        with HTTPResponse(connection, method=exchange.method.decode("latin-1")) as response:
            response.begin()
            headers = [(k.encode("latin-1"), v.encode("latin-1")) for k, v in response.getheaders()]
            passed = response.getheader("X-Application") is not None
            return Reply(None if passed else response.status, response.read(), headers)


class Twins:
    def __init__(self, nginx, script, settings):
        self.nginx, self._script = nginx, script
        vm = Vm("luajit", FileAccess(ScriptFiles.around([script])))
        self.server = Server(vm, settings)

    def real(self, code, exchange=GET):
        self._script.write_bytes(_source(code))
        return ask(self.nginx.port, exchange)

    def ours(self, code, exchange=GET):
        self._script.write_bytes(_source(code))
        return self.server.handle(self.server.vm.load(self._script), exchange, time.time())

    def agree(self, code, exchange=GET):
        """Asserts that both print the same, without an error, and returns that."""
        real, ours = self.real(code, exchange), self.ours(code, exchange)
        assert real.status == 200, self.nginx.log("output")[-1000:]
        assert ours.error is None
        assert ours.body.split(b"\n") == real.body.split(b"\n")
        assert ours.status == real.status
        return ours.body


def _source(code):
    return PRELUDE.encode() + (code if isinstance(code, bytes) else code.encode())


@contextmanager
def twins_in(folder, http="", settings=None, body_buffer="2m"):
    script = folder / "case.lua"
    script.write_bytes(b"")
    # Loaded afresh for each request; `lua_code_cache off` would start a new VM too.
    server = f'access_by_lua_block {{ return assert(loadfile("{script}"))() }}'
    http = f"client_body_buffer_size {body_buffer}; {http}"
    with nginx_with(server, http, nginx_lua()) as nginx:
        yield Twins(nginx, script, settings or ServerSettings())
