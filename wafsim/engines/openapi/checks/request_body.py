"""Checks a request's body, as far as the recording holds it."""

from wafsim.engines.openapi.checks.content import CHOOSING, Content, content_type_of
from wafsim.engines.openapi.checks.context import Context
from wafsim.engines.openapi.checks.visit import Rejection, Visit, header_text
from wafsim.engines.openapi.document.nodes import Node
from wafsim.engines.openapi.schemas.causes import Cause

_UNRECORDED = "request bodies that were not recorded, or cut off"
_UNTYPED = "request bodies whose Content-Type was not recorded"


class RequestBody:
    name = "body"
    title = "request body"
    reads: tuple[str, ...] = ("body",)
    first_step = CHOOSING

    def __init__(self, node: Node, context: Context) -> None:
        self.node = node
        self._is_required = node["required"].flag()
        self._content = Content(self.name, node["content"], context)

    def run(self, visit: Visit) -> Rejection | None:
        body, is_whole = visit.exchange.body, visit.mark("body") == "recorded"
        if not is_whole:
            visit.unchecked.add(_UNRECORDED)
        if not body and (is_whole or not _is_announced(visit)):
            if is_whole and self._is_required:
                return Rejection(self.name, Cause(self.node["required"], "is required"))
            return None
        if not self._content.is_declared:
            return None
        sent, type_mark = content_type_of(visit.headers), visit.mark("header:content-type")
        media = self._content.choose(sent)
        if media is None and type_mark == "recorded":
            return self._content.wrong_type(visit.headers)
        if not is_whole:
            return None
        if media is None:
            visit.unchecked.add(_UNTYPED)
            return None
        if rejection := self._content.check(visit, media, sent, visit.headers, body):
            rejection.evidence = type_mark
        return rejection


def _is_announced(visit: Visit) -> bool:
    length = header_text(visit.headers, b"content-length") or ""
    return bool(length.lstrip("0")) and visit.mark("header:content-length") == "recorded"
