"""Checks that a request shows the credentials of one security requirement, whatever their worth."""

from dataclasses import dataclass

from wafsim.engines.openapi.checks.context import Context
from wafsim.engines.openapi.checks.parameters import part_holding
from wafsim.engines.openapi.checks.visit import Rejection, Visit, header_text
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.schemas.causes import Cause
from wafsim.engines.openapi.stopwatch import PARAMETERS

_UNPLACED_TYPES = ("oauth2", "openIdConnect", "mutualTLS")
_UNPLACED = "OAuth, OpenID Connect and TLS credentials, whose place no document gives"
_UNRECORDED = "credentials that were not recorded"


@dataclass(frozen=True, slots=True)
class Credential:
    """`scheme` is the word that starts an Authorization header."""

    location: str
    name: str
    part: str
    scheme: str | None = None

    def is_shown(self, visit: Visit) -> bool:
        if self.location != "header":
            fields = visit.query if self.location == "query" else visit.cookies
            return any(fields.sent.get(self.name, ()))
        value = header_text(visit.headers, self.name.lower().encode()) or ""
        if self.scheme is None:
            return bool(value)
        scheme, _, secret = value.partition(" ")
        return scheme.lower() == self.scheme and bool(secret)


class Security:
    name = "security"
    title = "credentials"
    first_step = PARAMETERS

    def __init__(self, node: Node, schemes: Node, context: Context) -> None:
        self.node = node
        self._requirements = [
            [_credential(name, each, schemes, context) for name, each in requirement.entries()]
            for requirement in node.elements()
        ]
        self.credentials = [each for needed in self._requirements for each in needed if each]
        self.reads = tuple(dict.fromkeys(each.part for each in self.credentials))
        wanted = (" and ".join(requirement.value or ()) for requirement in node.elements())
        self._cause = Cause(node, f"lacks the credentials of {' or '.join(wanted)}")

    def run(self, visit: Visit) -> Rejection | None:
        excuse = None
        for needed in self._requirements:
            unseen = [each for each in needed if each is None or not each.is_shown(visit)]
            if not unseen:
                return None
            if not any(each and visit.mark(each.part) == "recorded" for each in unseen):
                excuse = excuse or (_UNRECORDED if any(unseen) else _UNPLACED)
        if excuse is None:
            return Rejection("request", self._cause, 401)
        visit.unchecked.add(excuse)
        return None


def _credential(name: str, use: Node, schemes: Node, context: Context) -> Credential | None:
    scheme = context.references.followed(schemes[name])
    if not scheme.is_given:
        raise use.error(f"the security scheme '{name}' is not under components/securitySchemes")
    kind = scheme["type"].text()
    if kind in _UNPLACED_TYPES:
        return None
    if kind == "http":
        word = scheme["scheme"].text().lower()
        return Credential("header", "Authorization", "header:authorization", word)
    if kind != "apiKey":
        raise scheme["type"].error(f"'type' must be apiKey, http, {', '.join(_UNPLACED_TYPES)}")
    location, key = scheme["in"].text(), scheme["name"].text()
    if location not in ("header", "query", "cookie"):
        raise scheme["in"].error("'in' must be header, query or cookie")
    if location == "query":
        context.secret_names.add(key)
    return Credential(location, key, part_holding(location, key))
