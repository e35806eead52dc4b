"""Operators that match an XML body which breaks a DTD or a schema, or is missing."""

import io
from collections.abc import Callable
from typing import Any

from lxml import etree

from wafsim.engines.native.operators.base import FOUND, Found, Test
from wafsim.engines.native.transaction import Transaction
from wafsim.model.errors import WafsimError
from wafsim.seclang.ruleset import RuleSet


class _DataFiles(etree.Resolver):
    """Lets a schema include the rule set's own files, and nothing else."""

    def __init__(self, data: dict[str, bytes]) -> None:
        super().__init__()
        self._data = data

    def resolve(self, url: str | None, public_id: str | None, context: Any, /) -> Any:
        return self.resolve_string(self._data.get(url or "", b"<missing/>"), context)


def breaks_dtd(key: bytes, ruleset: RuleSet) -> Test:
    try:
        return _breaks(etree.DTD(io.BytesIO(ruleset.data[key.decode()])).validate)
    except etree.LxmlError as error:
        raise WafsimError(f"the DTD does not load: {error}") from None


def breaks_schema(key: bytes, ruleset: RuleSet) -> Test:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    parser.resolvers.add(_DataFiles(ruleset.data))
    try:
        return _breaks(
            etree.XMLSchema(etree.fromstring(ruleset.data[key.decode()], parser)).validate
        )
    except etree.LxmlError as error:
        raise WafsimError(f"the schema does not load: {error}") from None


def _breaks(validate: Callable[[etree._ElementTree], bool]) -> Test:
    def test(_value: bytes, transaction: Transaction) -> Found | None:
        document = transaction.xml if transaction.xml_is_well_formed else None
        try:
            return None if document is not None and validate(document) else FOUND
        except etree.LxmlError:
            return FOUND

    return test
