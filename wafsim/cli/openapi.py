"""The findings on an OpenAPI document, as tables."""

from collections.abc import Iterable

from wafsim.analysis.openapi import OpenApiSummary
from wafsim.cli.layout import Section


def openapi_sections(summary: OpenApiSummary | None, top: int) -> Iterable[Section]:
    return ()
