"""The hosts and base paths that Server Objects stand for."""

import math
import re
from dataclasses import dataclass
from itertools import product

from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.limits import MAX_BASE_PATHS, MAX_SERVER_URLS

TEMPLATE = re.compile(r"\{([^{}/]*)\}")

_ANY = "{}"
# Many documents leave out the scheme, or put the whole origin in a variable.
_ORIGIN = re.compile(
    r"(?:[^/]*//|(?!v[0-9]+\.[0-9])(?=[^/.]+[.:][^/]|\{\}|localhost))(?P<host>[^/:]*)[^/]*"
)
# Collections that were converted from Postman keep its {{variables}}.
_DOUBLE_BRACES = re.compile(r"\{(\{[^{}]*\})\}")


@dataclass(frozen=True, slots=True)
class Servers:
    """A base path has no slash at its end, and `{}` for a variable that may be anything."""

    base_paths: tuple[str, ...] = ("",)
    hosts: frozenset[str] = frozenset()

    def overridden_by(self, node: Node) -> "Servers":
        base_paths: dict[str, None] = {}
        hosts = set()
        for url in (url for server in node.elements() for url in _urls(server)):
            if origin := _ORIGIN.match(url):
                hosts.add(origin["host"].lower())
                url = url[origin.end() :]
            segments = [each for each in url.split("/") if each not in ("", ".", "..")]
            base_paths["".join(f"/{segment}" for segment in segments)] = None
        if len(base_paths) > MAX_BASE_PATHS:
            raise node.error(f"these servers have more than {MAX_BASE_PATHS} base paths")
        return Servers(tuple(base_paths), frozenset(hosts)) if base_paths else self


def _urls(server: Node) -> list[str]:
    url = server["url"].text().strip().partition("?")[0]
    pieces = TEMPLATE.split(_DOUBLE_BRACES.sub(r"\1", url))
    choices = [
        _values(server["variables"][piece]) if index % 2 else [piece]
        for index, piece in enumerate(pieces)
    ]
    if math.prod(map(len, choices)) > MAX_SERVER_URLS:
        raise server.error(f"this server's variables give more than {MAX_SERVER_URLS:,} URLs")
    return ["".join(each) for each in product(*choices)]


def _values(variable: Node) -> list[str]:
    if listed := variable["enum"].elements():
        return [each.text() for each in listed]
    default = variable["default"].text(_ANY)
    return [default] if "/" in default or not default else list({default: 0, _ANY: 0})
