"""Feeds exchanges to libmodsecurity in the order that its nginx connector does."""

import ctypes
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wafsim.engines.connection import Connection, protocol_number, response_protocol
from wafsim.engines.modsecurity.library import Intervention, LogCallback
from wafsim.engines.protocol import NO_RULE, Heartbeat
from wafsim.model.exchange import Exchange, Headers, Response
from wafsim.model.noise import RuleTimes
from wafsim.model.outcome import LimitHit

_C_INT_MAX = 2**31 - 1

# A function of the library, and its arguments after the transaction.
_Call = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Transcript:
    """The log lines in order. Those that came with an intervention are in `disruptions` too."""

    lines: list[bytes]
    disruptions: list[bytes]
    intervened: bool
    elapsed_ns: int


@dataclass(frozen=True, slots=True)
class Measurement:
    """A transcript, and what a meter can add: costs, silent matches and regex limits."""

    transcript: Transcript
    cost_ns: int | None = None
    rule_ns: RuleTimes | None = None
    silent_matches: Sequence[str] = ()
    limits: Sequence[LimitHit] = ()


class Session:
    """`library` may be a stand-in that passes the calls on; `log_through` then gets the lines."""

    def __init__(self, library: Any, rules: int, log_through: object = None) -> None:
        self._library = library
        self._rules = rules
        self._lines: list[bytes] = []
        self._disruptions: list[bytes] = []
        self._elapsed_ns = 0
        # The library keeps only a pointer to the callback.
        self.callback = LogCallback(lambda _, line: self._lines.append(line))
        # Collections belong to an instance, so rehearsals get one of their own.
        self._instance, self._rehearsal_instance = library.msc_init(), library.msc_init()
        for instance in (self._instance, self._rehearsal_instance):
            library.msc_set_log_cb(instance, log_through or self.callback)

    def run(self, exchange: Exchange, heartbeat: Heartbeat, rehearsal: bool = False) -> Transcript:
        """A rehearsal leaves the collections of the replay as they are."""
        library = self._library
        instance = self._rehearsal_instance if rehearsal else self._instance
        self._lines, self._disruptions, self._elapsed_ns = [], [], 0
        intervened = False
        handle = self._timed(library.msc_new_transaction, instance, self._rules, None)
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
        return Transcript(self._lines, self._disruptions, intervened, self._elapsed_ns)

    def _timed(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Only the calls are timed, so that the Python between them is not charged."""
        start = time.perf_counter_ns()
        result = function(*arguments)
        self._elapsed_ns += time.perf_counter_ns() - start
        return result

    def _stages(self, exchange: Exchange) -> Iterator[list[_Call]]:
        """After each stage, the library may have decided to intervene."""
        library, response = self._library, exchange.response or Response()
        yield [(library.msc_process_connection, *Connection.of(exchange))]
        yield [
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
            self._disruptions.append(ctypes.string_at(intervention.log))
            self._lines.append(self._disruptions[-1])
        self._library.free(intervention.log)
        self._library.free(intervention.url)
        return True


def _header_calls(function: object, headers: Headers) -> list[_Call]:
    return [(function, name, len(name), value, len(value)) for name, value in headers]
