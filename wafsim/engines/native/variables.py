"""Compiles one target, such as `ARGS:/^id/`, to a function that collects its values."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache

from wafsim.engines.native import regex
from wafsim.engines.native.bodies.xml import compile_xpath
from wafsim.engines.native.fields import Entry, Fields, Store
from wafsim.engines.native.transaction import Transaction
from wafsim.model.errors import WafsimError
from wafsim.model.outcome import MAX_NAME_BYTES
from wafsim.model.remembered import Remembered
from wafsim.seclang.dialect import Dialect
from wafsim.seclang.macros import split_macros
from wafsim.seclang.syntax import Target, to_bytes
from wafsim.seclang.vocabulary import COLLECTIONS, MULTIPART_FLAGS, PERSISTENT_COLLECTIONS

Collector = Callable[[Transaction], list[Entry]]
Template = Callable[[Transaction], bytes]
KeyTest = Callable[[bytes], bool]

_TIME_FORMATS = {
    "TIME": ("%H:%M:%S", "%Y%m%d%H%M%S"),
    "TIME_DAY": ("%d", "%d"),
    "TIME_HOUR": ("%H", "%H"),
    "TIME_MIN": ("%M", "%M"),
    "TIME_MON": ("%m", "%m"),
    "TIME_SEC": ("%S", "%S"),
    "TIME_WDAY": ("%u", "%w"),
    "TIME_YEAR": ("%Y", "%Y"),
}
# What ModSecurity 2 yields before anything has set these. Its other variables then yield nothing.
_APACHE_UNSET = dict.fromkeys(MULTIPART_FLAGS, b"0") | {
    **dict.fromkeys(("ARGS_COMBINED_SIZE", "FILES_COMBINED_SIZE", "REQUEST_BODY_LENGTH"), b"0"),
    **dict.fromkeys(("INBOUND_DATA_ERROR", "OUTBOUND_DATA_ERROR"), b"0"),
    **dict.fromkeys(("REQBODY_ERROR", "REQBODY_PROCESSOR_ERROR"), b"0"),
    **dict.fromkeys(("RESPONSE_CONTENT_LENGTH", "RESPONSE_STATUS"), b"0"),
    **dict.fromkeys(("REQBODY_ERROR_MSG", "REQBODY_PROCESSOR_ERROR_MSG"), b""),
    "REQBODY_PROCESSOR": b"",
}
_XML_TREE = b"[XML document tree]"
_LAST_TIME = 253_402_300_799  # The end of the year 9999


def compile_variable(
    target: Target, dialect: Dialect, namespaces: Mapping[str, str] | None = None
) -> Collector:
    """The collector may return a list that it keeps, so callers must not change it."""
    if target.variable == "XML":
        return _xml(target, dialect, namespaces or {})
    if target.variable in PERSISTENT_COLLECTIONS and dialect.record_in_variable_name:
        return _record(target, dialect)
    if target.variable in COLLECTIONS:
        return _collection(target, dialect)
    return _scalar(target.variable, dialect)


def compile_template(text: str, dialect: Dialect, sees_rule: bool = False) -> Template:
    """Text with macros. A macro stands for its first value, or for nothing."""
    sees_rule |= dialect.rule_in_every_macro
    pieces = [
        to_bytes(piece) if isinstance(piece, str) else compile_variable(piece, dialect)
        for piece in split_macros(text)
        if sees_rule or isinstance(piece, str) or piece.variable != "RULE"
    ]
    if all(isinstance(piece, bytes) for piece in pieces):
        constant = b"".join(piece for piece in pieces if isinstance(piece, bytes))
        return lambda _: constant

    def expand(transaction: Transaction) -> bytes:
        expanded = b""
        for piece in pieces:
            if isinstance(piece, bytes):
                expanded += piece
            elif values := piece(transaction):
                expanded += values[0][1]
        return expanded

    return expand


def compile_key_test(target: Target, dialect: Dialect) -> KeyTest:
    """Whether a key is one that the target names."""
    if target.key is None:
        return lambda _: True
    if not target.is_regex:
        lower_key = to_bytes(target.key).lower()
        return lambda key: key.lower() == lower_key
    search = regex.Regex(to_bytes(target.key), regex.CASELESS | regex.line_flags(dialect)).search

    def matches(key: bytes) -> bool:
        try:
            return search(key) is not None
        except regex.RegexLimitError:
            return False

    remembered = lru_cache(maxsize=1024)(matches)
    return lambda key: remembered(key) if len(key) <= MAX_NAME_BYTES else matches(key)


def reported_name(target: Target, dialect: Dialect) -> bytes:
    """The name of a count or of an XPath result. ModSecurity 2 leaves out the expression."""
    if dialect.apache_request:
        return b"XML" if target.variable == "XML" else to_bytes(target.name)
    return to_bytes(f"{target.variable}:regex({target.key})" if target.is_regex else target.name)


def _scalar(variable: str, dialect: Dialect) -> Collector:
    name = variable.encode()
    if variable.startswith("TIME"):
        return lambda transaction: [(name, _clock(variable, transaction))]
    unset = b"" if dialect.unset_variables_are_empty else _APACHE_UNSET.get(variable)
    if variable == "REMOTE_USER":
        unset = None

    def collect(transaction: Transaction) -> list[Entry]:
        value = transaction.scalars.get(variable, unset)
        return [] if value is None else [(name, value)]

    return collect


def _clock(variable: str, transaction: Transaction) -> bytes:
    if variable == "TIME_EPOCH":
        return b"%d" % transaction.now
    moment = time.gmtime(min(max(transaction.now, 0), _LAST_TIME))
    is_apache = transaction.dialect.apache_request
    if variable == "TIME_MON" and not is_apache:
        return b"%d" % (moment.tm_mon - 1)
    return time.strftime(_TIME_FORMATS[variable][is_apache], moment).encode()


def _collection(target: Target, dialect: Dialect) -> Collector:
    find = _finder(target.variable)
    if target.key is not None and not target.is_regex:
        lower_key = to_bytes(target.key).lower()
        if target.variable == "TX" and dialect.tx_named_by_target:
            name = to_bytes(target.name)
            return lambda transaction: (
                [] if (value := transaction.tx.value(lower_key)) is None else [(name, value)]
            )
        if target.variable == "TX":
            return lambda transaction: transaction.tx.get(lower_key)
        return lambda transaction: found.get(lower_key) if (found := find(transaction)) else []
    if target.key is None:
        return lambda transaction: (
            found.arrange(found.walk()) if (found := find(transaction)) else []
        )
    is_wanted, key_start = compile_key_test(target, dialect), len(target.variable) + 1
    wanted = Remembered[bytes, bytes](lambda name: name * is_wanted(name[key_start:]), 1024)

    def collect(transaction: Transaction) -> list[Entry]:
        found = find(transaction)
        if found is None:
            return []
        return found.arrange([entry for entry in found.walk() if wanted[entry[0]]])

    return collect


def _record(target: Target, dialect: Dialect) -> Collector:
    if target.key is None:
        return lambda _: []
    key_start, key = len(target.variable) + 1, to_bytes(target.key)
    # A pattern is joined to the record's name too.
    wanted = compile_key_test(replace(target, key=f"::{target.key}"), dialect)

    def collect(transaction: Transaction) -> list[Entry]:
        store = transaction.store(target.variable)
        assert store is not None
        application = to_bytes(transaction.settings.web_app_id)
        prefix = b"%s%s::%s::" % (
            store.prefix,
            transaction.record_keys[target.variable],
            application,
        )
        if not target.is_regex:
            return [(prefix + key, value) for _, value in store.get(key.lower())]
        found = [entry for entry in store.walk() if wanted(b"::" + entry[0][key_start:])]
        return [(prefix + name[key_start:], value) for name, value in store.arrange(found)]

    return collect


def _finder(variable: str) -> Callable[[Transaction], Fields | Store | None]:
    if variable == "TX" or variable in PERSISTENT_COLLECTIONS:
        return lambda transaction: transaction.store(variable)
    if variable == "ENV":
        return lambda transaction: transaction.environment
    if variable == "RULE":
        return lambda transaction: transaction.rule_fields
    return lambda transaction: transaction.collections.get(variable)


def _xml(target: Target, dialect: Dialect, namespaces: Mapping[str, str]) -> Collector:
    name = reported_name(target, dialect)
    if target.key is None:
        always = dialect.unset_variables_are_empty
        return lambda transaction: [(name, _XML_TREE)] if always or transaction.xml else []
    try:
        select = compile_xpath(target.key, namespaces)
    except ValueError as error:
        raise WafsimError(f"bad XPath expression '{target.key}': {error}") from None

    def collect(transaction: Transaction) -> list[Entry]:
        document = transaction.xml
        return [] if document is None else [(name, text) for text in select(document)]

    return collect
