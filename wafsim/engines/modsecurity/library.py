"""The C API of libmodsecurity 3, with its types declared."""

import ctypes
import os
import re
import sys
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p

from wafsim.engines.shared_library import open_libmodsecurity, open_library
from wafsim.model.errors import Position, WafsimError


class Intervention(ctypes.Structure):
    _fields_ = (
        ("status", c_int),
        ("pause", c_int),
        ("url", c_void_p),
        ("log", c_void_p),
        ("disruptive", c_int),
    )


LogCallback = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)

_MACHINE_ID_FLAG = "_ZN11modsecurity8UniqueId8onceFlagE"
_HEADER = (c_void_p, c_char_p, c_size_t, c_char_p, c_size_t)
_FUNCTIONS: dict[str, tuple[type | None, tuple[type, ...]]] = {
    "msc_init": (c_void_p, ()),
    "msc_who_am_i": (c_char_p, (c_void_p,)),
    "msc_set_log_cb": (None, (c_void_p, c_void_p)),
    "msc_create_rules_set": (c_void_p, ()),
    "msc_rules_add_file": (c_int, (c_void_p, c_char_p, POINTER(c_char_p))),
    "msc_rules_dump": (None, (c_void_p,)),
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


class _AddressInfo(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("base", c_void_p), ("symbol", c_char_p), ("start", c_void_p))


class LibraryMissingError(WafsimError):
    pass


def load_library(path: str | None = None) -> ctypes.CDLL:
    """The one at `path`, or else the first that is installed."""
    library = open_libmodsecurity("msc_init") if path is None else _open_named(path)
    if library is None:
        raise LibraryMissingError(
            "libmodsecurity 3 was not found. Install it ('wafsim doctor' gives the command), "
            "name it with --library, or use --engine native"
        )
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(library, name, None)
        if function is None:
            raise WafsimError(f"not libmodsecurity 3: it lacks {name}", Position(library._name))
        function.restype, function.argtypes = result, arguments
    _skip_machine_id(library)
    return library


def _skip_machine_id(library: ctypes.CDLL) -> None:
    """`msc_init` would open a socket to read the hardware address, which only SecRemoteRules uses.

    It does so under a `std::once_flag`, so running nothing under that flag first prevents it.
    """
    if sys.platform == "linux" and (flag := getattr(library, _MACHINE_ID_FLAG, None)):
        library.pthread_once(flag, ctypes.CFUNCTYPE(None)(lambda: None))


def _open_named(path: str) -> ctypes.CDLL:
    if not os.path.isfile(path):
        raise WafsimError("no such library file", Position(path))
    try:
        return open_library(os.path.abspath(path))
    except OSError as error:
        cause = str(error).removeprefix(f"{os.path.abspath(path)}: ")
        raise WafsimError(f"cannot load it as a library: {cause}", Position(path)) from None


def library_version(library: ctypes.CDLL) -> str:
    banner = library.msc_who_am_i(library.msc_init()).decode()
    found = re.search(r"v(\d[\d.]*)", banner)
    return found[1] if found else str(banner)


def library_path(library: ctypes.CDLL) -> str:
    """The file that the system chose for the library's name."""
    info = _AddressInfo()
    if hasattr(library, "dladdr") and library.dladdr(library.msc_init, ctypes.byref(info)):
        return os.path.realpath(os.fsdecode(info.file))
    return library._name


def stores_collections_on_disk(library: ctypes.CDLL) -> bool:
    """A build with LMDB keeps them in the current directory, shared by all its instances."""
    return hasattr(library, "mdb_env_open")
