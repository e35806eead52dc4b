"""All that some documents describe: their operations, the routes to them, and the rules."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from wafsim.engines.openapi.checks.context import Context
from wafsim.engines.openapi.checks.visit import Check
from wafsim.engines.openapi.document.doubts import Doubts
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.document.references import References
from wafsim.engines.openapi.document.sources import Source
from wafsim.engines.openapi.operations import Operation, OperationReader
from wafsim.engines.openapi.routing import Router
from wafsim.engines.openapi.schemas.schema import Schema
from wafsim.engines.openapi.schemas.shapes import Shapes
from wafsim.engines.openapi.schemas.translation import Dialect, Translator
from wafsim.model.errors import Position, WafsimError
from wafsim.model.rules import RuleInfo

_VERSION = re.compile(r"3\.[01](?![0-9])")
_USUAL_DIALECT = re.compile(r"/draft/2020-12/|/oas/3\.1/dialect/")
_REQUEST_LINE = ("method", "uri")
_PHASES = {"body": 2, "response": 4}


class Rule(NamedTuple):
    """`number` is its place among all rules."""

    id: str
    number: int


class Endpoint(NamedTuple):
    operation: Operation
    route: Rule
    request_checks: list[tuple[Rule, Check]]
    response_checks: list[tuple[Rule, Check]]


class Api:
    """Of `sources`, the first `count` are documents, and the others are files that they refer to.

    Its `schemas` are not compiled yet.
    """

    def __init__(self, sources: Sequence[Source], count: int) -> None:
        self.references = References(sources)
        self.doubts = Doubts()
        self.shapes = Shapes()
        self.router = Router[Endpoint]()
        self.rules: list[RuleInfo] = []
        self.schemas: list[Schema] = []
        self.secret_names: set[str] = set()
        self.versions = [_version_of(source) for source in sources[:count]]
        self.paths = Node.root_of(sources[0]).at("paths")
        self.unknown_path = self._rule("unknown-path", self.paths, "The document lacks this path")
        self.unknown_method = self._rule("unknown-method", self.paths, "The path lacks this method")
        self._names: Counter[str] = Counter()
        for source, version in zip(sources, self.versions, strict=False):
            self._read(Node.root_of(source), version == "3.0")
        for source in self.references.sources.values():
            for line in source.tree.repeated_keys:
                self.doubts.add(Position(source.name, line), "this key replaces an earlier one")

    def _read(self, root: Node, is_3_0: bool) -> None:
        named = root["jsonSchemaDialect"]
        if named.is_given and not _USUAL_DIALECT.search(named.text()):
            self.doubts.add(named.position, "this dialect is taken for JSON Schema 2020-12")
        requests, responses = (
            Context(
                self.references,
                self.doubts,
                self.shapes,
                Translator(dialect, self.references, self.doubts),
                self.secret_names,
            )
            for dialect in (Dialect(is_3_0, "readOnly"), Dialect(is_3_0, "writeOnly"))
        )
        operations = list(OperationReader(root, requests, responses).operations())
        if not operations:
            self.doubts.add(root.at("paths").position, "it has no operation, so it allows nothing")
        for operation in operations:
            self._add_routes(self._endpoint(operation))
        self.schemas += requests.translator.finish() + responses.translator.finish()

    def _endpoint(self, operation: Operation) -> Endpoint:
        name = operation.name
        while self._names[name]:
            self._names[operation.name] += 1
            name = f"{operation.name}~{self._names[operation.name]}"
        self._names[name] += 1
        title = f"{operation.method} {operation.path}"

        def with_rule(check: Check) -> tuple[Rule, Check]:
            message, phase = f"{title}: {check.title}", _PHASES.get(check.name, 1)
            return self._rule(
                f"{name}:{check.name}", check.node, message, check.reads, phase
            ), check

        route = self._rule(f"{name}:route", operation.node, title, rejects=False)
        return Endpoint(
            operation,
            route,
            [with_rule(check) for check in operation.request_checks],
            [with_rule(operation.response_check)] if operation.response_check else [],
        )

    def _add_routes(self, endpoint: Endpoint) -> None:
        operation = endpoint.operation
        templates = [base + operation.path or "/" for base in operation.servers.base_paths]
        if operation.path == "/":
            templates += filter(None, operation.servers.base_paths)
        method = operation.method.encode()
        for template in templates:
            for earlier in self.router.add(method, template, endpoint, operation.spanning):
                other = earlier.target.operation
                if other is not operation and other.servers.hosts >= operation.servers.hosts:
                    cause = "an earlier operation takes the same requests, so this one gets none"
                    self.doubts.add(operation.node.position, cause)
                    break

    def _rule(
        self,
        name: str,
        node: Node,
        message: str,
        parts: tuple[str, ...] = _REQUEST_LINE,
        phase: int = 1,
        rejects: bool = True,
    ) -> Rule:
        place = node.source.name, node.line
        self.rules.append(
            RuleInfo(
                name, *place, phase, message, blocks=rejects, parts=parts, source=f"#{node.pointer}"
            )
        )
        return Rule(name, len(self.rules) - 1)


def _version_of(source: Source) -> str:
    root = Node.root_of(source)
    if isinstance(root.value, dict) and "swagger" in root.value:
        raise root["swagger"].error(
            "this is Swagger 2, which wafsim does not read: convert it to OpenAPI 3, for example "
            "with swagger2openapi"
        )
    if not isinstance(root.value, dict) or "openapi" not in root.value:
        why = "it is empty" if root.value is None else "it has no 'openapi' key with the version"
        raise WafsimError(f"not an OpenAPI document: {why}", Position(source.name))
    written = root["openapi"].text()
    if not (version := _VERSION.match(written)):
        raise root["openapi"].error(f"wafsim reads OpenAPI 3.0 and 3.1, and this is {written[:20]}")
    return version[0]
