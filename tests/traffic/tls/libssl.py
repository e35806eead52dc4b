"""Sessions made by the system's OpenSSL, for what Python's `ssl` cannot ask of it."""

import ctypes
import ctypes.util

import pytest

from tests.traffic import wire

_LOGGER = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
_FILE, _CLIENT, _SERVER, _CERTIFICATE = 0x02, 0x04, 0x08, 0x20
_MORE_EARLY_DATA = 1


class Site:
    """Settings are those of `SSL_CONF_cmd`. The client's secrets gather in `keylog`."""

    def __init__(self, identity, client=(), server=()):
        name = ctypes.util.find_library("ssl") or pytest.skip("needs OpenSSL (Debian: libssl3)")
        self._library = ctypes.CDLL(name)
        self.keylog = bytearray()
        self._logger = _LOGGER(lambda _, line: self.keylog.extend(line + b"\n"))
        files = {"Certificate": str(identity), "PrivateKey": str(identity)}
        self.contexts = self._context(_CLIENT, client), self._context(_SERVER, files | dict(server))
        self.call("SSL_CTX_set_keylog_callback", self.contexts[0], self._logger)
        self.call("SSL_CTX_set_max_early_data", self.contexts[1], 2**14)

    def call(self, name, *arguments, returns=ctypes.c_int):
        function = self._library[name]
        function.restype = returns
        return function(*arguments)

    def make(self, name, *arguments):
        return ctypes.c_void_p(self.call(name, *arguments, returns=ctypes.c_void_p))

    def _context(self, role, settings):
        context, reader = (
            self.make("SSL_CTX_new", self.make("TLS_method")),
            self.make("SSL_CONF_CTX_new"),
        )
        self.call("SSL_CONF_CTX_set_flags", reader, _FILE | _CERTIFICATE | role)
        self.call("SSL_CONF_CTX_set_ssl_ctx", reader, context)
        for name, value in dict(settings).items():
            assert self.call("SSL_CONF_cmd", reader, name.encode(), value.encode()) > 0, name
        return context


class Connection:
    """Each step adds to `packets`, and to what each end has `received`."""

    def __init__(self, site, port=40000, resumes=None, early_data=b"", takes_early_data=True):
        self._site, self._flow = site, wire.Flow(port)
        self.packets, self.received = self._flow.open(), [b"", b""]
        self.ends = [site.make("SSL_new", context) for context in site.contexts]
        self._pipes = [[site.make("BIO_new", site.make("BIO_s_mem")) for _ in "io"] for _ in "cs"]
        self._buffer, size = ctypes.create_string_buffer(2**16), ctypes.c_size_t()
        for end, pipes, role in zip(self.ends, self._pipes, ("connect", "accept"), strict=True):
            site.call("SSL_set_bio", end, *pipes)
            site.call(f"SSL_set_{role}_state", end)
        if resumes:
            site.call(
                "SSL_set_session", self.ends[0], site.make("SSL_get1_session", resumes.ends[0])
            )
        if early_data:
            sent = early_data, ctypes.c_size_t(len(early_data)), ctypes.byref(size)
            assert site.call("SSL_write_early_data", self.ends[0], *sent)
            self._flush(0)
        if early_data and takes_early_data:
            into = self._buffer, ctypes.c_size_t(len(self._buffer)), ctypes.byref(size)
            while site.call("SSL_read_early_data", self.ends[1], *into) == _MORE_EARLY_DATA:
                self.received[1] += self._buffer.raw[: size.value]
            self._flush(1)
            site.call("SSL_do_handshake", self.ends[0])
            self._flush(0)
            site.call("SSL_read_early_data", self.ends[1], *into)
        self._settle()

    def send(self, side, data):
        assert self._site.call("SSL_write", self.ends[side], data, len(data)) == len(data)
        self._settle()

    def talk(self, request, response=wire.OK):
        self.send(0, request)
        self.send(1, response)

    def ask(self, side, name, *arguments):
        assert self._site.call(name, self.ends[side], *arguments) == 1
        self._site.call("SSL_do_handshake", self.ends[side])
        self._settle()

    def _settle(self):
        for side in (0, 1) * 5:
            into = self._buffer, len(self._buffer)
            while (size := self._site.call("SSL_read", self.ends[side], *into)) > 0:
                self.received[side] += self._buffer.raw[:size]
            self._flush(side)

    def _flush(self, side):
        size = self._site.call("BIO_read", self._pipes[side][1], self._buffer, len(self._buffer))
        if size > 0:
            data = self._buffer.raw[:size]
            self._site.call("BIO_write", self._pipes[1 - side][0], data, size)
            self.packets += self._flow.server(data) if side else self._flow.client(data)
