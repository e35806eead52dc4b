"""Reads the operations of one document, each with its checks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wafsim.engines.openapi.checks.context import Context
from wafsim.engines.openapi.checks.parameters import Parameter
from wafsim.engines.openapi.checks.request_body import RequestBody
from wafsim.engines.openapi.checks.responses import Responses
from wafsim.engines.openapi.checks.security import Security
from wafsim.engines.openapi.checks.visit import Check
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.limits import MAX_PATH_SEGMENTS
from wafsim.engines.openapi.servers import TEMPLATE, Servers
from wafsim.engines.openapi.wire.styles import LOCATIONS

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_PATH_ITEM_KEYS = frozenset((*_METHODS, "$ref", "summary", "description", "servers", "parameters"))
_OPERATION_KEYS = frozenset(
    (
        *("tags", "summary", "description", "externalDocs", "operationId", "parameters"),
        *("requestBody", "responses", "callbacks", "deprecated", "security", "servers"),
    )
)
# OpenAPI describes these elsewhere, and ignores a parameter of that name.
_IGNORED_HEADERS = ("accept", "content-type", "authorization")
# Amazon API Gateway writes a variable that spans segments as {proxy+}.
_GREEDY = re.compile(r"\{([^{}/]+)\+\}")


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    """`locations` are those in which its checks look for values.

    `spanning` names the variable of the path that may take several segments.
    """

    name: str
    method: str
    path: str
    spanning: str | None
    node: Node
    servers: Servers
    locations: frozenset[str]
    request_checks: tuple[Check, ...]
    response_check: Check | None


class OperationReader:
    def __init__(self, root: Node, requests: Context, responses: Context) -> None:
        self._root = root
        self._requests = requests
        self._responses = responses
        self._references = requests.references
        self._doubts = requests.doubts

    def operations(self) -> Iterator[Operation]:
        servers = Servers().overridden_by(self._root["servers"])
        for path, written in self._references.followed(self._root["paths"]).entries():
            if path.startswith("x-"):
                continue
            if path[:1] not in ("", "/") or path.count("/") > MAX_PATH_SEGMENTS:
                limit = f"have at most {MAX_PATH_SEGMENTS} segments"
                raise written.error(f"a path must start with / and {limit}")
            item = dict(self._references.followed(written).entries()) | dict(written.entries())
            self._doubt_other_keys(item, _PATH_ITEM_KEYS)
            own_servers = servers.overridden_by(item.get("servers", written["servers"]))
            shared = item.get("parameters", written["parameters"])
            for method in filter(_METHODS.__contains__, item):
                node = self._references.followed(item[method])
                yield self._operation(method.upper(), path, node, own_servers, shared)

    def _operation(
        self, method: str, path: str, node: Node, servers: Servers, shared: Node
    ) -> Operation:
        self._doubt_other_keys(dict(node.entries()), _OPERATION_KEYS)
        # Some documents tell operations on one path apart with a query or a fragment.
        written = re.split(r"[?#]", path)[0]
        template = _GREEDY.sub(r"{\1}", written)
        parameters = self._parameters(
            [*shared.elements(), *node["parameters"].elements()], template
        )
        spanning = _GREEDY.findall(written) + [
            name
            for location, name, each in parameters
            if location == "path" and each["x-multi-segment"].value is True
        ]
        checks: list[Check] = []
        values = [(location, name) for location, name, _ in parameters]
        requirements = node["security"] if node["security"].is_given else self._root["security"]
        if requirements.elements():
            schemes = self._references.followed(self._root["components"])["securitySchemes"]
            security = Security(requirements, self._references.followed(schemes), self._requests)
            values += [(each.location, each.name) for each in security.credentials]
            checks.append(security)
        names = {where: {name for at, name in values if at == where} for where in LOCATIONS}
        checks += (Parameter(n, at, each, self._requests, names[at]) for at, n, each in parameters)
        if (body := self._references.followed(node["requestBody"])).is_given:
            checks.append(RequestBody(body, self._requests))
        responses = self._references.followed(node["responses"])
        return Operation(
            "_".join(node["operationId"].text("").split()) or f"{method}:{path}",
            method,
            template,
            spanning[-1] if spanning else None,
            node,
            servers.overridden_by(node["servers"]),
            frozenset(location for location, _ in values),
            tuple(checks),
            Responses(responses, self._responses) if responses.value else None,
        )

    def _parameters(self, written: list[Node], template: str) -> list[tuple[str, str, Node]]:
        """The location, name and object of each. A later one replaces its namesake."""
        found: dict[tuple[str, str], tuple[str, str, Node]] = {}
        for node in map(self._references.followed, written):
            name, location = node["name"].text(), node["in"].text()
            if location not in LOCATIONS:
                raise node["in"].error(f"'in' must be {', '.join(LOCATIONS)}")
            if "type" in node.value and "schema" not in node.value:
                self._doubts.add(node.position, "a parameter's 'type' counts only under 'schema'")
            if location == "path" and name not in TEMPLATE.findall(template):
                cause = "the path has no place for this parameter, so it is not checked"
                self._doubts.add(node.position, cause)
            elif location != "header":
                found[location, name] = location, name, node
            elif name.lower() not in _IGNORED_HEADERS:
                found[location, name.lower()] = location, name, node
        return sorted(found.values(), key=lambda each: LOCATIONS.index(each[0]))

    def _doubt_other_keys(self, entries: dict[str, Node], known: frozenset[str]) -> None:
        for key, node in entries.items():
            if key not in known and not key.startswith("x-"):
                self._doubts.add(node.position, f"OpenAPI has no '{key}' here, so it is ignored")
