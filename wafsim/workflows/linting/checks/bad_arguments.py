"""Lists of addresses or of bytes that cannot be read."""

from collections.abc import Iterator

from wafsim.engines.native.operators import compile_operator
from wafsim.model.errors import WafsimError
from wafsim.seclang.syntax import Rule
from wafsim.workflows.linting.findings import Finding
from wafsim.workflows.linting.source import Source

_TAKE_LISTS = ("ipMatch", "ipMatchFromFile", "validateByteRange")


def bad_arguments(source: Source) -> Iterator[Finding]:
    for rule in (each for each in source.ruleset.statements if isinstance(each, Rule)):
        for link in rule.links:
            if link.operator and link.operator.name in _TAKE_LISTS:
                try:
                    compile_operator(link.operator, source.ruleset)
                except WafsimError as error:
                    message = f"In @{link.operator.name}, {error.cause}."
                    yield Finding.at(link.position, rule.id, "bad-argument", message)
