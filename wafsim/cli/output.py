"""Results for programs on stdout, and remarks for people on stderr."""

import json
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import click

from wafsim.model.display import printable


def print_json(result: object) -> None:
    click.echo(json.dumps(result, default=_as_object))


def _as_object(record: Any) -> dict[str, object]:
    """Not `asdict`, which copies all that is inside."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


def warn(sentences: Iterable[str], kind: str) -> None:
    for sentence in sentences:
        click.echo(f"wafsim: {kind}: {printable(sentence)}", err=True)
