"""The probe's C interface, with its types declared. `probe.h` has the same structures."""

import ctypes
from ctypes import POINTER, c_char, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from functools import cache

from wafsim.engines.modsecurity.probe.build import ProbeUnavailableError, find_probe

MAX_NAME = 256
_MAX_LIMITS = 50


class Name(ctypes.Structure):
    _fields_ = (("size", c_int32), ("bytes", ctypes.c_ubyte * MAX_NAME))


class Reading(ctypes.Structure):
    _fields_ = (
        ("total_ns", c_int64),
        ("parsing_ns", c_int64),
        ("flow_ns", c_int64),
        ("entered_count", c_int32),
        ("matched_count", c_int32),
        ("limit_count", c_int32),
        ("entered", POINTER(c_int32)),
        ("matched", POINTER(c_int32)),
        ("rule_ns", POINTER(c_int64)),
        ("limit_rules", c_int32 * _MAX_LIMITS),
        ("limit_variables", Name * _MAX_LIMITS),
    )


class Directory(ctypes.Structure):
    _fields_ = (("count", c_int32), ("addresses", POINTER(c_size_t)), ("indexes", POINTER(c_int32)))


_FUNCTIONS: dict[str, tuple[type | None, tuple[type, ...]]] = {
    "probe_find": (c_char_p, (c_void_p,)),
    "probe_attach": (c_int, (POINTER(Directory), POINTER(c_int64), c_void_p)),
    "probe_detach": (None, ()),
    "probe_calibrate": (None, ()),
    "probe_begin": (None, (c_void_p, POINTER(Reading))),
    "probe_end": (None, ()),
    "probe_kind_name": (c_char_p, (c_int,)),
    "probe_sees_pauses": (c_int, ()),
    "ledger_new": (c_void_p, (c_int32,)),
    "ledger_free": (None, (c_void_p,)),
    "ledger_squares": (ctypes.c_double, (c_void_p, c_int32)),
    "ledger_take": (c_int32, (c_void_p, c_int32, c_void_p, POINTER(c_char))),
}


@cache
def load_binary() -> ctypes.CDLL:
    try:
        binary = ctypes.CDLL(str(find_probe()))
    except OSError as error:
        raise ProbeUnavailableError(f"it does not load ({error})") from None
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(binary, name)
        function.restype, function.argtypes = result, arguments
    return binary
