"""Content types, and the ranges of them that a document declares."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

_PARAMETER = re.compile(r';\s*+([^=;\s]++)\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"|([^;\s]*+))')
# Python knows other codecs too, some of which are slow or give no text.
_CHARSET = re.compile(r"ascii|utf-(?:8|16|32)|iso|cp[0-9]|koi8|euc|gb|big5|shift_jis|mac-")


def header_parameters(value: str) -> dict[str, str]:
    return {
        name.lower(): quoted.replace('\\"', '"') or token
        for name, quoted, token in _PARAMETER.findall(value)
    }


class MediaType(NamedTuple):
    name: str
    parameters: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "MediaType":
        name, has_more, _ = text.partition(";")
        return cls(name.strip().lower(), header_parameters(text) if has_more else {})

    @property
    def is_json(self) -> bool:
        return self.name.endswith(("/json", "+json"))

    @property
    def charset(self) -> str:
        """UTF-8 stands in for one that is unknown."""
        try:
            name = codecs.lookup(self.parameters.get("charset", "utf-8")).name
        except (LookupError, ValueError):
            return "utf-8"
        return name if _CHARSET.match(name) else "utf-8"

    def ranges(self) -> Iterator[str]:
        """The names that cover this type, the narrowest first."""
        yield self.name
        kind, _, subtype = self.name.partition("/")
        if "+" in subtype:
            yield f"{kind}/*+{subtype.rpartition('+')[2]}"
        yield f"{kind}/*"
        yield "*/*"

    def agreement(self, sent: "MediaType") -> int:
        """Tells apart declared types that differ only in their parameters."""
        return sum(
            1 if sent.parameters.get(name, "").lower() == value.lower() else -1
            for name, value in self.parameters.items()
        )
