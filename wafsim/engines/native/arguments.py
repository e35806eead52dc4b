"""Adds arguments to a transaction, within the limits on their number and on their names."""

from collections.abc import Iterable

from wafsim.engines.native.bodies.urlencoded import parse_urlencoded
from wafsim.engines.native.operators.validation import BAD_URL_ESCAPE
from wafsim.engines.native.transaction import Transaction
from wafsim.seclang.syntax import to_bytes

# A JSON name repeats its whole path, so a small, deep body can name gigabytes.
MAX_ARGUMENT_BYTES = 256 * 2**20


def add_arguments(
    transaction: Transaction, arguments: Iterable[tuple[bytes, bytes]], origin: str | None
) -> bool:
    """`origin` is ARGS_GET, ARGS_POST or None. Returns False if a limit left some out."""
    limit = transaction.settings.arguments_limit
    known, size = transaction.fields("ARGS"), transaction.arguments_size
    room = None if limit is None else max(limit - len(known.entries), 0)
    taken: list[tuple[bytes, bytes]] = []
    try:
        for name, value in arguments:
            if len(taken) == room:
                transaction.hit_limit("SecArgumentsLimit")
                return False
            if size + len(name) > MAX_ARGUMENT_BYTES:
                transaction.hit_limit("size of all argument names")
                return False
            taken.append((name, value))
            size += len(name) + len(value)
        return True
    finally:
        transaction.add_named("ARGS", taken)
        if origin:
            transaction.add_named(origin, taken)
        transaction.arguments_size = size
        if known.entries:
            # libmodsecurity keeps the size as a float, and prints it as one.
            form = b"%d" if transaction.dialect.apache_request else b"%f"
            transaction.scalars["ARGS_COMBINED_SIZE"] = form % transaction.arguments_size


def add_urlencoded(transaction: Transaction, text: bytes, origin: str) -> bool:
    if not text:
        return True
    if BAD_URL_ESCAPE.search(text):
        transaction.scalars["URLENCODED_ERROR"] = b"1"
    separator = to_bytes(transaction.settings.argument_separator)
    return add_arguments(transaction, parse_urlencoded(text, separator), origin)
