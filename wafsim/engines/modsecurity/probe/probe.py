"""Runs requests through libmodsecurity with the hooks in place."""

import ctypes
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import c_int32, c_int64, c_size_t, c_void_p
from functools import partial
from typing import Any

from wafsim.engines.modsecurity.probe.binding import Directory, Reading, load_binary
from wafsim.engines.modsecurity.probe.build import ProbeUnavailableError
from wafsim.engines.modsecurity.probe.ledger import Ledger
from wafsim.engines.modsecurity.session import Measurement, Session
from wafsim.engines.packed_times import PackedTimes
from wafsim.engines.protocol import Heartbeat
from wafsim.model.cost import FLOW, PARSING, Totals
from wafsim.model.exchange import Exchange
from wafsim.model.outcome import REGEX_LIMIT, LimitHit

_SET_UP_CALLS = ("msc_init", "msc_set_log_cb", "msc_intervention", "free")


class Probe:
    """`addresses` gives each rule's id by its address; a rule that it lacks costs nothing.

    A measurement lists which of the `watched` rules matched.
    """

    def __init__(
        self,
        library: ctypes.CDLL,
        rules: int,
        addresses: Mapping[int, str],
        rule_ids: Sequence[str],
        watched: Iterable[str] = (),
    ) -> None:
        self._binary = binary = load_binary()
        self._library = library
        self._rule_ids = rule_ids
        self._session = Session(_TimedLibrary(library, binary), rules, binary.probe_log)
        self._ledger, self._scrap = Ledger(rule_ids), Ledger(rule_ids)
        indexes = {rule: index for index, rule in enumerate(rule_ids)}
        listed = sorted(at for at, rule in addresses.items() if rule in indexes)
        self._directory = Directory(
            len(listed),
            (c_size_t * len(listed))(*listed),
            (c_int32 * len(listed))(*(indexes[addresses[at]] for at in listed)),
        )
        self._watched = {indexes[rule] for rule in watched}
        self._entered, self._matched, self._rule_ns = (
            memoryview(array(code, [0] * len(rule_ids))) for code in "iiq"
        )
        self._reading = Reading(
            entered=(c_int32 * len(rule_ids)).from_buffer(self._entered),
            matched=(c_int32 * len(rule_ids)).from_buffer(self._matched),
            rule_ns=(c_int64 * len(rule_ids)).from_buffer(self._rule_ns),
        )
        self._parsing_ns = self._flow_ns = 0
        self._heartbeat = Heartbeat()

    @contextmanager
    def attached(self, heartbeat: Heartbeat) -> Iterator[None]:
        """The hooks serve the whole process, so they are in place only within this block."""
        binary, self._heartbeat = self._binary, heartbeat
        if binary.probe_find(self._library._handle):
            raise ProbeUnavailableError("this build of the library calls its functions directly")
        cells = (c_int64 * len(heartbeat.cells)).from_buffer(heartbeat.cells)
        if not binary.probe_attach(self._directory, cells, self._session.callback):
            raise ProbeUnavailableError("the system does not let it change the library's tables")
        try:
            # Each time, because the machine's speed changes, and the hooks' cost with it.
            binary.probe_begin(self._scrap.address, self._reading)
            binary.probe_calibrate()
            yield
        finally:
            binary.probe_detach()

    @property
    def switch_cost_ns(self) -> int:
        return c_int64.in_dll(self._binary, "switch_cost_ns").value

    @property
    def sees_pauses(self) -> bool:
        return bool(self._binary.probe_sees_pauses())

    def measure(self, exchange: Exchange, rehearsal: bool = False) -> Measurement:
        """A rehearsal stays out of the totals."""
        reading = self._reading
        self._binary.probe_begin((self._scrap if rehearsal else self._ledger).address, reading)
        transcript = self._session.run(exchange, self._heartbeat, rehearsal)
        self._binary.probe_end()
        if not rehearsal:
            self._parsing_ns += reading.parsing_ns
            self._flow_ns += reading.flow_ns
        count = reading.entered_count
        return Measurement(
            transcript,
            reading.total_ns,
            PackedTimes(self._rule_ids, bytes(self._entered[:count]), bytes(self._rule_ns[:count])),
            self._watched_matches() if self._watched else (),
            self._limits() if reading.limit_count else (),
        )

    def take_totals(self) -> Totals:
        totals = self._ledger.take()
        totals.outside_ns.update({PARSING: self._parsing_ns, FLOW: self._flow_ns})
        self._parsing_ns = self._flow_ns = 0
        return totals

    def _watched_matches(self) -> list[str]:
        found = self._watched.intersection(self._matched[: self._reading.matched_count])
        return [self._rule_ids[index] for index in sorted(found)]

    def _limits(self) -> list[LimitHit]:
        reading = self._reading
        rules = reading.limit_rules[: reading.limit_count]
        return [
            LimitHit(REGEX_LIMIT, self._rule_ids[rule], bytes(name.bytes[: name.size]))
            for rule, name in zip(rules, reading.limit_variables, strict=False)
        ]


class _TimedLibrary:
    """The library's functions, called by way of `probe_call`."""

    def __init__(self, library: ctypes.CDLL, binary: ctypes.CDLL) -> None:
        self._library, self._binary = library, binary

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._library, name)
        if name not in _SET_UP_CALLS:
            call = self._binary["probe_call"]
            call.restype, call.argtypes = function.restype, (c_void_p, *function.argtypes)
            function = partial(call, ctypes.cast(function, c_void_p).value)
        setattr(self, name, function)
        return function
