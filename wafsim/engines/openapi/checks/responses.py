"""Checks a response's status, headers and body, as far as the recording holds them."""

import re

from wafsim.engines.openapi.checks.content import CHOOSING, Content, content_type_of
from wafsim.engines.openapi.checks.context import Context
from wafsim.engines.openapi.checks.parameters import Parameter
from wafsim.engines.openapi.checks.visit import HeaderLines, Rejection, Visit, header_lines
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.schemas.causes import Cause
from wafsim.engines.openapi.stopwatch import PARAMETERS
from wafsim.model.exchange import Response

BAD_GATEWAY = 502

_STATUS = re.compile(r"[1-9](?:[0-9]{2}|XX)|DEFAULT")
# OpenAPI ignores the first, and the readers drop the second when they decompress.
_IGNORED_HEADERS = ("content-type", "content-encoding")
_GZIP_MAGIC = b"\x1f\x8b"
_WITHOUT_BODY = frozenset((*range(100, 200), 204, 205, 304))
_NO_RESPONSE = "responses that were not recorded, or only by their status"
_NO_HEADERS = "response headers that were not recorded"
_NO_BODY = "response bodies that were not recorded, or cut off"


class Responses:
    name = "response"
    title = "response"
    reads: tuple[str, ...] = ("response.headers", "response.body")
    first_step = PARAMETERS

    def __init__(self, node: Node, context: Context) -> None:
        self.node = node
        self._by_status: dict[str, _Declared] = {}
        for status, each in node.entries():
            if _STATUS.fullmatch(status.upper()):
                declared = _Declared(context.references.followed(each), context)
                self._by_status[status.upper()] = declared
            elif not status.startswith("x-"):
                cause = "this is no status like 200, 4XX or default, so it is ignored"
                context.doubts.add(each.position, cause)

    def run(self, visit: Visit) -> Rejection | None:
        response = visit.exchange.response
        if not self._by_status:
            return None
        if response is None or _is_unknown(visit, response):
            visit.unchecked.add(_NO_RESPONSE)
            return None
        rejection: Rejection | None
        for key in (str(response.status), f"{response.status // 100}XX", "DEFAULT"):
            if declared := self._by_status.get(key):
                rejection = declared.check(visit, response)
                break
        else:
            cause = Cause(self.node, f"is {response.status}, which is not declared")
            rejection = Rejection("response.status", cause)
        if rejection:
            rejection.status = BAD_GATEWAY
        return rejection


def _is_unknown(visit: Visit, response: Response) -> bool:
    """The status in a log may be a proxy's own, such as nginx's 499, which no gateway sees."""
    production = visit.exchange.production
    # What a WAF answered in production is not the application's response either.
    if visit.mark("response") in ("absent", "assumed") or (production and production.blocked):
        return True
    return not (response.headers or response.body) and visit.mark("response.headers") != "recorded"


class _Declared:
    """One Response Object."""

    def __init__(self, node: Node, context: Context) -> None:
        self._headers = [
            Parameter(name, "header", context.references.followed(each), context)
            for name, each in node["headers"].entries()
            if name.lower() not in _IGNORED_HEADERS
        ]
        self._content = Content("response.body", node["content"], context)

    def check(self, visit: Visit, response: Response) -> Rejection | None:
        lines = header_lines(response.headers)
        has_all_headers = visit.mark("response.headers") == "recorded"
        for header in self._headers:
            if not has_all_headers and header.header_name not in lines:
                visit.unchecked.add(_NO_HEADERS)
                continue
            visit.watch.switch(PARAMETERS)
            if rejection := header.check(visit, lines):
                rejection.subject = f"response.{rejection.subject}"
                return rejection
        has_none = visit.exchange.method == b"HEAD" or response.status in _WITHOUT_BODY
        if has_none or not self._content.is_declared:
            return None
        # A trace that was written by hand often gives no more than the status.
        if b"content-type" not in lines and not (has_all_headers and (lines or response.body)):
            visit.unchecked.add(_NO_HEADERS)
            return None
        return self._check_body(visit, lines, response.body)

    def _check_body(self, visit: Visit, lines: HeaderLines, body: bytes) -> Rejection | None:
        visit.watch.switch(CHOOSING)
        # No real response is without any header, but one that was written by hand may be.
        sent = content_type_of(lines) if lines else self._content.likeliest_type()
        if (media := self._content.choose(sent)) is None:
            return self._content.wrong_type(lines)
        if visit.mark("response.body") != "recorded":
            visit.unchecked.add(_NO_BODY)
            return None
        # ModSecurity 2 logs the body before Apache compresses it, and the headers after.
        if lines.get(b"content-encoding") == [b"gzip"] and not body.startswith(_GZIP_MAGIC):
            del lines[b"content-encoding"]
        return self._content.check(visit, media, sent, lines, body)
