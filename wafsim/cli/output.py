"""Results for programs on stdout, and remarks for people on stderr."""

import json
from collections.abc import Iterable
from dataclasses import asdict

import click

from wafsim.model.display import printable


def print_json(result: object) -> None:
    click.echo(json.dumps(result, default=asdict))


def warn(sentences: Iterable[str], kind: str) -> None:
    for sentence in sentences:
        click.echo(f"wafsim: {kind}: {printable(sentence)}", err=True)
