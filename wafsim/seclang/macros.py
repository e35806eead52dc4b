"""The `%{variable.key}` references inside rule text."""

import re

from wafsim.seclang.syntax import Target
from wafsim.seclang.targets import keyed_target
from wafsim.seclang.vocabulary import COLLECTIONS, VARIABLES

MACRO = re.compile(r"%\{(?P<variable>[A-Za-z_]\w*)(?:[.:](?P<key>[^{}]*))?\}")


def split_macros(text: str) -> list[str | Target]:
    """Literal pieces and references, in order. A reference to no known variable is dropped."""
    pieces: list[str | Target] = []
    at = 0
    for macro in MACRO.finditer(text):
        pieces.append(text[at : macro.start()])
        if variable := VARIABLES.find(macro["variable"]):
            pieces.append(keyed_target(variable, macro["key"] if variable in COLLECTIONS else None))
        at = macro.end()
    return [piece for piece in (*pieces, text[at:]) if piece != ""]
