"""Operators by name, and the macro expansion of their arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from wafsim.engines.native.operators import (
    addresses,
    comparisons,
    documents,
    fuzzy,
    identifiers,
    injection,
    patterns,
    phrases,
    validation,
)
from wafsim.engines.native.operators.base import FOUND, Builder, Found, Test
from wafsim.engines.native.transaction import Transaction
from wafsim.engines.native.transformations.text import before_nul
from wafsim.engines.native.variables import Template, compile_template
from wafsim.model.errors import WafsimError
from wafsim.seclang.macros import MACRO
from wafsim.seclang.ruleset import RuleSet
from wafsim.seclang.syntax import Operator, to_bytes

_TAKE_MACROS: dict[str, Builder] = {
    "beginsWith": comparisons.begins_with,
    "contains": comparisons.contains,
    "containsWord": comparisons.contains_word,
    "endsWith": comparisons.ends_with,
    "eq": comparisons.numeric("eq"),
    "ge": comparisons.numeric("ge"),
    "gt": comparisons.numeric("gt"),
    "le": comparisons.numeric("le"),
    "lt": comparisons.numeric("lt"),
    "rx": patterns.first_match,
    "rxGlobal": patterns.every_match,
    "streq": comparisons.equals,
    "strmatch": comparisons.contains,
    "within": comparisons.within,
}
BUILDERS: dict[str, Builder] = _TAKE_MACROS | {
    "detectSQLi": injection.sql_injection,
    "detectXSS": injection.cross_site_scripting,
    "fuzzyHash": fuzzy.fuzzy_hash,
    "geoLookup": addresses.geo_lookup,
    "ipMatch": addresses.in_networks,
    "ipMatchFromFile": addresses.in_networks_from_file,
    "noMatch": lambda *_: lambda *_: None,
    "pm": phrases.from_argument,
    "pmFromFile": phrases.from_files,
    "unconditionalMatch": lambda *_: lambda *_: FOUND,
    "validateByteRange": validation.outside_byte_range,
    "validateDTD": documents.breaks_dtd,
    "validateSchema": documents.breaks_schema,
    "validateUrlEncoding": validation.bad_url_encoding,
    "validateUtf8Encoding": validation.bad_utf8,
    **{name: identifiers.verifier(check) for name, check in identifiers.CHECKS.items()},
}
TAKE_PATTERNS = frozenset(("rx", "rxGlobal", *identifiers.CHECKS))
# These look at more of the transaction than the value, or change it.
IMPURE = frozenset(("geoLookup", "inspectFile", "validateDTD", "validateSchema"))


@dataclass(frozen=True, slots=True)
class MacroTest:
    """An operator whose argument is known only as a request runs."""

    expand: Template
    test_for: Callable[[bytes], Test]

    def __call__(self, value: bytes, transaction: Transaction) -> Found | None:
        return self.test_for(self.expand(transaction))(value, transaction)


def compile_operator(operator: Operator, ruleset: RuleSet) -> Test:
    """The test, before any negation."""
    build = BUILDERS[operator.name]
    if operator.name not in _TAKE_MACROS or not MACRO.search(operator.argument):
        return build(to_bytes(operator.argument), ruleset)
    escapes = operator.name == "rx" and ruleset.dialect.escapes_macros_in_regex
    expand = compile_template(operator.argument, ruleset.dialect)

    is_c_string = operator.name.startswith("rx") and not ruleset.dialect.apache_operators

    @lru_cache(maxsize=16)
    def test_for(argument: bytes) -> Test:
        if escapes:
            argument = patterns.escaped_as_apache_does(argument)
        if is_c_string:
            # In libmodsecurity, an empty pattern takes the whole value, and a NUL ends a pattern.
            argument = (before_nul(argument) or b"(?:)") if argument else b".*"
        try:
            return build(argument, ruleset)
        except WafsimError:
            # A pattern that traffic made invalid matches nothing.
            return lambda *_: None

    return MacroTest(expand, test_for)
