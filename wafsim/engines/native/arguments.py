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
    known = transaction.fields("ARGS")
    try:
        for name, value in arguments:
            if limit is not None and len(known.entries) >= limit:
                transaction.hit_limit("SecArgumentsLimit")
                return False
            if transaction.arguments_size + len(name) > MAX_ARGUMENT_BYTES:
                transaction.hit_limit("size of all argument names")
                return False
            transaction.add_named("ARGS", name, value)
            if origin:
                transaction.add_named(origin, name, value)
            transaction.arguments_size += len(name) + len(value)
        return True
    finally:
        if known.entries:
            # libmodsecurity keeps the size as a float, and prints it as one.
            form = b"%d" if transaction.dialect.apache_request else b"%f"
            transaction.scalars["ARGS_COMBINED_SIZE"] = form % transaction.arguments_size


def add_urlencoded(transaction: Transaction, text: bytes, origin: str) -> bool:
    if BAD_URL_ESCAPE.search(text):
        transaction.scalars["URLENCODED_ERROR"] = b"1"
    separator = to_bytes(transaction.settings.argument_separator)
    return add_arguments(transaction, parse_urlencoded(text, separator), origin)
