"""Takes one exchange through the router and its operation's checks. It changes nothing."""

from dataclasses import dataclass, field

from wafsim.engines.openapi.api import Api, Endpoint, Rule
from wafsim.engines.openapi.checks.visit import Check, Rejection, Visit, header_lines
from wafsim.engines.openapi.routing import Route, split_target
from wafsim.engines.openapi.schemas.causes import Cause
from wafsim.engines.openapi.stopwatch import PARAMETERS, ROUTING, Lap, Stopwatch
from wafsim.engines.openapi.wire.fields import cookie_fields, urlencoded_fields
from wafsim.engines.protocol import Heartbeat
from wafsim.model.exchange import FULLY_RECORDED, Exchange, Mark, find_header


@dataclass(slots=True)
class Inspection:
    """`route` is the rule that routing ended at. Laps without a rule serve several."""

    route: Rule
    unchecked: set[str]
    laps: list[tuple[Rule | None, list[Lap]]]
    rejections: list[tuple[Rule, Rejection]] = field(default_factory=list)


class Inspector:
    def __init__(self, api: Api, watch: Stopwatch) -> None:
        self.heartbeat = Heartbeat()
        self._api = api
        self._watch = watch

    def inspect(self, exchange: Exchange) -> Inspection:
        """Every check of the request runs. The response is checked if none of them rejects."""
        watch = self._watch
        visit = Visit(exchange, watch, exchange.provenance == FULLY_RECORDED)
        watch.start(ROUTING)
        path, query = split_target(exchange.uri)
        found = self._route(visit, path)
        laps = watch.stop()
        if isinstance(found, Endpoint):
            inspection = Inspection(found.route, visit.unchecked, [(found.route, laps)])
            self._read_head(visit, query, found, inspection)
            self._run(found.request_checks, visit, inspection)
            if not inspection.rejections:
                self._run(found.response_checks, visit, inspection)
        else:
            inspection = Inspection(found[0], visit.unchecked, [(found[0], laps)], [found])
        if (mark := _mark_of_route(visit)) != "recorded":
            for _, rejection in inspection.rejections:
                rejection.evidence = mark
        return inspection

    def _route(self, visit: Visit, path: bytes) -> Endpoint | tuple[Rule, Rejection]:
        api, exchange, nearest = self._api, visit.exchange, None
        for by_method, values in api.router.paths_for(path):
            if routes := by_method.get(exchange.method):
                route = routes[0] if len(routes) == 1 else _for_host(routes, exchange)
                visit.path = dict(zip(route.names, values, strict=True))
                return route.target
            nearest = nearest or by_method
        if nearest is None:
            cause = Cause(api.paths, "is not in the document")
            return api.unknown_path, Rejection("path", cause, 404)
        operation = next(iter(nearest.values()))[0].target.operation
        reason = f"is not {b' or '.join(nearest).decode()}, which {operation.path} allows"
        return api.unknown_method, Rejection("method", Cause(operation.node, reason), 405)

    def _read_head(
        self, visit: Visit, query: bytes, endpoint: Endpoint, inspection: Inspection
    ) -> None:
        locations = endpoint.operation.locations
        self._watch.start(PARAMETERS)
        visit.headers = header_lines(visit.exchange.headers)
        if query and "query" in locations:
            visit.query = urlencoded_fields(query)
        if "cookie" in locations:
            visit.cookies = cookie_fields(visit.headers.get(b"cookie", ()))
        inspection.laps.append((None, self._watch.stop()))

    def _run(self, checks: list[tuple[Rule, Check]], visit: Visit, inspection: Inspection) -> None:
        watch = self._watch
        for rule, check in checks:
            self.heartbeat.begin_step(rule.number)
            watch.start(check.first_step)
            rejection = check.run(visit)
            laps = watch.stop()
            inspection.laps.append((rule, laps))
            if rejection:
                inspection.rejections.append((rule, rejection))


def _for_host(routes: list[Route[Endpoint]], exchange: Exchange) -> Route[Endpoint]:
    host = (find_header(exchange.headers, b"host") or b"").decode("latin-1").lower()
    name = host.partition(":")[0]
    return next((each for each in routes if name in each.target.operation.servers.hosts), routes[0])


def _mark_of_route(visit: Visit) -> Mark:
    """How sure it is that the request was meant for this operation."""
    uri = visit.mark("uri")
    has_whole_path = uri == "recorded" or (uri == "truncated" and b"?" in visit.exchange.uri)
    return visit.mark("method") if has_whole_path else uri
