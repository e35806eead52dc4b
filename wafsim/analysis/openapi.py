"""What an OpenAPI document costs and rejects."""

from dataclasses import dataclass

from wafsim.runs.run import Run


@dataclass(frozen=True, slots=True)
class OpenApiSummary:
    pass


def summarize_openapi(run: Run, limit: int, show_secrets: bool) -> OpenApiSummary | None:
    return None
