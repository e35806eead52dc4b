"""Feeds exchanges to libmodsecurity in the order that its nginx connector does."""

import ctypes
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from wafsim.engines.connection import Connection, protocol_number, response_protocol
from wafsim.engines.modsecurity.library import Intervention, LogCallback
from wafsim.engines.protocol import NO_RULE, Heartbeat
from wafsim.model.exchange import Exchange, Headers, Response

_C_INT_MAX = 2**31 - 1

# A function of the library, and its arguments after the transaction.
_Call = tuple[Any, ...]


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
        self._elapsed_ns = 0
        # The library keeps only a pointer to the callback.
        self._callback = LogCallback(lambda _, line: self._lines.append(line))
        library.msc_set_log_cb(instance, self._callback)

    def run(self, exchange: Exchange, heartbeat: Heartbeat) -> Transcript:
        library = self._library
        self._lines, self._elapsed_ns = [], 0
        intervened = False
        handle = self._timed(library.msc_new_transaction, self._instance, self._rules, None)
        for stage in self._stages(exchange):
            heartbeat.begin_step(NO_RULE)
            for function, *arguments in stage:
                self._timed(function, handle, *arguments)
            if intervened := self._intervenes(handle):
                break
        self._timed(library.msc_process_logging, handle)
        # Too late to block, but the line of a rule that tries to comes only this way.
        self._intervenes(handle)
        self._timed(library.msc_transaction_cleanup, handle)
        return Transcript(self._lines, intervened, self._elapsed_ns)

    def _timed(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Only the calls are timed, so that the Python between them is not charged."""
        start = time.perf_counter_ns()
        result = function(*arguments)
        self._elapsed_ns += time.perf_counter_ns() - start
        return result

    def _stages(self, exchange: Exchange) -> Iterator[list[_Call]]:
        """After each stage, the library may have decided to intervene."""
        library, response = self._library, exchange.response or Response()
        yield [
            (library.msc_process_connection, *Connection.of(exchange)),
            (library.msc_process_uri, exchange.uri, exchange.method, protocol_number(exchange)),
            *_header_calls(library.msc_add_n_request_header, exchange.headers),
            (library.msc_process_request_headers,),
        ]
        if exchange.body:
            yield [(library.msc_append_request_body, exchange.body, len(exchange.body))]
        yield [(library.msc_process_request_body,)]
        status = min(response.status, _C_INT_MAX)
        yield [
            *_header_calls(library.msc_add_n_response_header, response.headers),
            (library.msc_process_response_headers, status, response_protocol(exchange)),
        ]
        if response.body:
            yield [(library.msc_append_response_body, response.body, len(response.body))]
        yield [(library.msc_process_response_body,)]

    def _intervenes(self, handle: int) -> bool:
        intervention = Intervention(status=200)
        if not self._library.msc_intervention(handle, intervention):
            return False
        if intervention.log:
            self._lines.append(ctypes.string_at(intervention.log))
        self._library.free(intervention.log)
        self._library.free(intervention.url)
        return True


def _header_calls(function: object, headers: Headers) -> list[_Call]:
    return [(function, name, len(name), value, len(value)) for name, value in headers]
