"""Feeds exchanges to libmodsecurity in the order that its nginx connector does."""

import ctypes
import time
from collections.abc import Iterator
from dataclasses import dataclass

from wafsim.engines.connection import Connection, protocol_number, response_protocol
from wafsim.engines.modsecurity.library import Intervention, LogCallback
from wafsim.engines.protocol import NO_RULE, Heartbeat
from wafsim.model.exchange import Exchange, Response

_C_INT_MAX = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Transcript:
    """The log lines in order; that of an intervention is among them."""

    lines: list[bytes]
    intervened: bool
    elapsed_ns: int


class Session:
    def __init__(self, library: ctypes.CDLL, instance: int, rules: int) -> None:
        self._library = library
        self._instance = instance
        self._rules = rules
        self._lines: list[bytes] = []
        # The library keeps only a pointer to the callback.
        self._callback = LogCallback(lambda _, line: self._lines.append(line))
        library.msc_set_log_cb(instance, self._callback)

    def run(self, exchange: Exchange, heartbeat: Heartbeat) -> Transcript:
        library, connection = self._library, Connection.of(exchange)
        self._lines = []
        intervened = False
        start = time.perf_counter_ns()
        handle = library.msc_new_transaction(self._instance, self._rules, None)
        for _ in self._stages(handle, exchange, connection):
            heartbeat.begin_step(NO_RULE)
            if intervened := self._intervenes(handle):
                break
        library.msc_process_logging(handle)
        intervened |= self._intervenes(handle)
        library.msc_transaction_cleanup(handle)
        return Transcript(self._lines, intervened, time.perf_counter_ns() - start)

    def _stages(self, handle: int, exchange: Exchange, connection: Connection) -> Iterator[None]:
        """Yields wherever the library may have decided to intervene."""
        library, response = self._library, exchange.response or Response()
        library.msc_process_connection(
            handle,
            connection.client,
            connection.client_port,
            connection.server,
            connection.server_port,
        )
        library.msc_process_uri(handle, exchange.uri, exchange.method, protocol_number(exchange))
        for name, value in exchange.headers:
            library.msc_add_n_request_header(handle, name, len(name), value, len(value))
        library.msc_process_request_headers(handle)
        yield
        if exchange.body:
            library.msc_append_request_body(handle, exchange.body, len(exchange.body))
            yield
        library.msc_process_request_body(handle)
        yield
        for name, value in response.headers:
            library.msc_add_n_response_header(handle, name, len(name), value, len(value))
        status = min(response.status, _C_INT_MAX)
        library.msc_process_response_headers(handle, status, response_protocol(exchange))
        yield
        if response.body:
            library.msc_append_response_body(handle, response.body, len(response.body))
            yield
        library.msc_process_response_body(handle)
        yield

    def _intervenes(self, handle: int) -> bool:
        intervention = Intervention(status=200)
        if not self._library.msc_intervention(handle, intervention):
            return False
        if intervention.log:
            self._lines.append(ctypes.string_at(intervention.log))
        self._library.free(intervention.log)
        self._library.free(intervention.url)
        return True
