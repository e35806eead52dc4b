"""What rules can change about the way in which a body is loaded."""

from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple, Self

from wafsim.engines.native.transaction import Transaction
from wafsim.seclang.settings import Settings

_VALUES_OF = attrgetter(*(each.name for each in fields(Settings)))


class Conditions(NamedTuple):
    settings: tuple[Any, ...]
    processor: bytes | None
    document_parser: bytes | None
    forces_body_variable: bool

    @classmethod
    def of(cls, transaction: Transaction) -> Self:
        return cls(
            _VALUES_OF(transaction.settings),
            transaction.scalars.get("REQBODY_PROCESSOR"),
            transaction.document_parser,
            transaction.forces_body_variable,
        )

    def impose_on(self, transaction: Transaction) -> None:
        transaction.settings = Settings(*self.settings)
        if self.processor is not None:
            transaction.scalars["REQBODY_PROCESSOR"] = self.processor
        transaction.document_parser = self.document_parser
        transaction.forces_body_variable = self.forces_body_variable
