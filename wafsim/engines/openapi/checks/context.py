"""What is needed to make checks from the objects of one document."""

from dataclasses import dataclass

from wafsim.engines.openapi.document.doubts import Doubts
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.document.references import References
from wafsim.engines.openapi.schemas.schema import Schema
from wafsim.engines.openapi.schemas.shapes import Shapes
from wafsim.engines.openapi.schemas.translation import Translator


@dataclass(frozen=True, slots=True)
class Context:
    """There is one for requests and one for responses. Checks add to `secret_names`."""

    references: References
    doubts: Doubts
    shapes: Shapes
    translator: Translator
    secret_names: set[str]

    def schema_of(self, owner: Node) -> Schema | None:
        return self.translator.shared(owner["schema"]) if owner["schema"].is_given else None
