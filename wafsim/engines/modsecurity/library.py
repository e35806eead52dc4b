"""The C API of libmodsecurity 3, with its types declared."""

import ctypes
import re
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p

from wafsim.engines.shared_library import OVERRIDE_VARIABLE, open_libmodsecurity
from wafsim.model.errors import WafsimError


class Intervention(ctypes.Structure):
    _fields_ = (
        ("status", c_int),
        ("pause", c_int),
        ("url", c_void_p),
        ("log", c_void_p),
        ("disruptive", c_int),
    )


LogCallback = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

_HEADER = (c_void_p, c_char_p, c_size_t, c_char_p, c_size_t)
_FUNCTIONS: dict[str, tuple[type | None, tuple[type, ...]]] = {
    "msc_init": (c_void_p, ()),
    "msc_who_am_i": (c_char_p, (c_void_p,)),
    "msc_set_log_cb": (None, (c_void_p, LogCallback)),
    "msc_create_rules_set": (c_void_p, ()),
    "msc_rules_add_file": (c_int, (c_void_p, c_char_p, POINTER(c_char_p))),
    "msc_new_transaction": (c_void_p, (c_void_p, c_void_p, c_void_p)),
    "msc_process_connection": (c_int, (c_void_p, c_char_p, c_int, c_char_p, c_int)),
    "msc_process_uri": (c_int, (c_void_p, c_char_p, c_char_p, c_char_p)),
    "msc_add_n_request_header": (c_int, _HEADER),
    "msc_process_request_headers": (c_int, (c_void_p,)),
    "msc_append_request_body": (c_int, (c_void_p, c_char_p, c_size_t)),
    "msc_process_request_body": (c_int, (c_void_p,)),
    "msc_add_n_response_header": (c_int, _HEADER),
    "msc_process_response_headers": (c_int, (c_void_p, c_int, c_char_p)),
    "msc_append_response_body": (c_int, (c_void_p, c_char_p, c_size_t)),
    "msc_process_response_body": (c_int, (c_void_p,)),
    "msc_process_logging": (c_int, (c_void_p,)),
    "msc_intervention": (c_int, (c_void_p, POINTER(Intervention))),
    "msc_transaction_cleanup": (None, (c_void_p,)),
    # The caller frees an intervention's strings, with the allocator that the library links.
    "free": (None, (c_void_p,)),
}


def load_library() -> ctypes.CDLL:
    library = open_libmodsecurity("msc_init")
    if library is None:
        raise WafsimError(
            "libmodsecurity 3 was not found. Install it (Debian: apt install libmodsecurity3), "
            f"set {OVERRIDE_VARIABLE} to its path, or use --engine native"
        )
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def library_version(library: ctypes.CDLL, instance: int) -> str:
    banner = library.msc_who_am_i(instance).decode()
    found = re.search(r"v(\d[\d.]*)", banner)
    return found[1] if found else str(banner)
